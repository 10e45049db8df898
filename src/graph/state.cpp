#include "graph/state.h"

#include <cmath>

namespace sixfold {

State state_of(const Graph& graph, const Node& node) {
  const Shape& second = graph[node.inputs.at(1)].shape;
  if (node.op == Op::attention)
    return {.kind = State::Kind::cache, .name = node.name, .heads = second[1].size, .width = second[2].size};
  ensure(node.op == Op::causal_conv, "this op has no state");
  return {
      .kind = State::Kind::window, .name = node.name, .rows = second[2].size - 1, .width = second[0].size};
}

std::vector<State> find_states(const Graph& graph) {
  std::vector<State> states;
  for (const Node& node : graph.nodes())
    if (has_state(node.op)) states.push_back(state_of(graph, node));
  return states;
}

void fill_rope_row(std::span<const float> frequencies, int64_t position, std::span<float> row) {
  for (size_t i = 0; i < frequencies.size(); ++i) {
    const float angle = static_cast<float>(position) * frequencies[i];
    row[i] = std::cos(angle);
    row[frequencies.size() + i] = std::sin(angle);
  }
}

std::vector<float> rope_frequencies(const Node& table) {
  std::vector<float> frequencies;
  for (const Json& value : table.attributes["frequencies"].as_array())
    frequencies.push_back(static_cast<float>(value.as_number()));
  return frequencies;
}

}  // namespace sixfold
