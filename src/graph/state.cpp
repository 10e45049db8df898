#include "graph/state.h"

#include <algorithm>

#include "graph/ports.h"

namespace sixfold {

State state_of(const Graph& graph, const Node& node) {
  if (node.op == Op::memory_attention)
    return {.kind = State::Kind::memory,
            .name = std::string(port::memory),
            .heads = 1,
            .rows = node.integer("rows"),
            .width = node.shape[2].size};
  const Shape& second = graph[node.inputs.at(1)].shape;
  if (node.op == Op::attention)
    return {.kind = State::Kind::cache,
            .name = node.name,
            .heads = second[1].size,
            .rows = node.integer_or_zero("window"),
            .width = second[2].size};
  if (node.op == Op::gated_delta)
    return {.kind = State::Kind::matrix,
            .name = node.name,
            .heads = node.shape[1].size,
            .rows = second[2].size,
            .width = node.shape[2].size};
  ensure(node.op == Op::causal_conv, "this op has no state");
  return {
      .kind = State::Kind::window, .name = node.name, .rows = second[2].size - 1, .width = second[0].size};
}

std::vector<State> find_states(const Graph& graph) {
  std::vector<State> states;
  for (const Node& node : graph.nodes()) {
    if (!has_state(node.op)) continue;
    State state = state_of(graph, node);
    if (std::ranges::count(states, state.name, &State::name) == 0) states.push_back(std::move(state));
  }
  return states;
}

}  // namespace sixfold
