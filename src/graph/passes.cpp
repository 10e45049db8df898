#include "graph/passes.h"

#include <map>

#include "graph/builder.h"

namespace sixfold {
namespace {

// Marks everything that the marked nodes depend on.
std::vector<bool> with_ancestors(const Graph& graph, std::vector<bool> marked) {
  for (NodeId id = graph.size() - 1; id >= 0; --id)
    if (marked[id])
      for (const NodeId input : graph[id].inputs) marked[input] = true;
  return marked;
}

std::vector<bool> find_stateful(const Graph& graph) {
  std::vector<bool> marked;
  for (const Node& node : graph.nodes()) marked.push_back(has_state(node.op));
  return marked;
}

Node with_inputs(Node node, const std::vector<NodeId>& new_ids) {
  for (NodeId& input : node.inputs) input = new_ids[input];
  return node;
}

bool has_token_rows(const Node& node) { return node.shape[0] == tokens_axis; }

}  // namespace

Graph select_rows_early(const Graph& graph) {
  // These need every row: what feeds a state or an output of all rows, and what reads a row's position.
  std::vector<bool> whole = find_stateful(graph);
  for (const Output& output : graph.outputs())
    if (has_token_rows(graph[output.node])) whole[output.node] = true;
  for (NodeId id = 0; id < graph.size(); ++id)
    if (graph[id].inputs.empty() || graph[id].op == Op::rope) whole[id] = true;
  whole = with_ancestors(graph, whole);

  Builder builder;
  std::vector<NodeId> new_ids(graph.size());
  std::map<NodeId, NodeId> selections;
  const auto wanted_part = [&](NodeId old) {
    if (!whole[old] || !has_token_rows(graph[old])) return new_ids[old];
    if (!selections.contains(old))
      selections[old] =
          builder
              .add(Op::wanted_rows, {{&builder, new_ids[old]}}, Json::object(), graph[old].name + ".wanted")
              .id;
    return selections[old];
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    if (node.op == Op::wanted_rows) {
      new_ids[id] = wanted_part(node.inputs[0]);
      continue;
    }
    for (NodeId& input : node.inputs) input = whole[id] ? new_ids[input] : wanted_part(input);
    if (node.op == Op::reshape && !whole[id] && has_token_rows(node)) {
      Json::Array shape = node.attributes["shape"].as_array();
      shape[0] = wanted_axis;
      node.attributes.set("shape", std::move(shape));
    }
    new_ids[id] = builder.add(std::move(node)).id;
  }
  for (const Output& output : graph.outputs()) builder.output(output.name, {&builder, new_ids[output.node]});
  return builder.finish();
}

Graph remove_dead_nodes(const Graph& graph) {
  std::vector<bool> live = find_stateful(graph);
  for (const Output& output : graph.outputs()) live[output.node] = true;
  live = with_ancestors(graph, live);

  Graph result;
  std::vector<NodeId> new_ids(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id)
    if (live[id]) new_ids[id] = result.add(with_inputs(graph[id], new_ids));
  for (const Output& output : graph.outputs()) result.add_output(output.name, new_ids[output.node]);
  return result;
}

}  // namespace sixfold
