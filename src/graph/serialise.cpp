#include "graph/serialise.h"

namespace sixfold {
namespace {

std::string attribute_text(const Json& value) {
  constexpr size_t most_items = 8;
  if (value.is_array() && value.as_array().size() > most_items)
    return cat("[", value.as_array().size(), " values]");
  return value.is_number() && !value.is_integer() ? cat(value.as_number()) : value.dump();
}

Node node_from_json(const JsonField& json, NodeId id) {
  const std::optional<Op> op = parse_op(json["op"].string());
  if (!op) json["op"].fail(cat("is the unknown op ", quote(json["op"].string())));
  Node node{.op = *op, .name = json["name"].string(), .attributes = json["attributes"].value()};
  for (const int64_t input : json["inputs"].integers(0, id - 1))
    node.inputs.push_back(static_cast<NodeId>(input));
  if (json["data"].present())
    for (const JsonField& value : json["data"].items())
      node.data.push_back(static_cast<float>(value.number()));
  return node;
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes()) {
    std::vector<std::string> arguments;
    arguments.reserve(node.inputs.size());
    for (const NodeId input : node.inputs) arguments.push_back(graph[input].name);
    for (const auto& [key, value] : node.attributes.as_object())
      if (key != "shape") arguments.push_back(cat(key, "=", attribute_text(value)));
    text += cat(node.name, ": ", to_string(node.shape), " = ", name_of(node.op), "(", join(arguments), ")\n");
  }
  for (const Output& output : graph.outputs())
    text += cat("output ", output.name, " = ", graph[output.node].name, "\n");
  return text;
}

Json graph_to_json(const Graph& graph) {
  Json::Array nodes;
  for (const Node& node : graph.nodes()) {
    nodes.push_back(Json::object({{"op", name_of(node.op)},
                                  {"name", node.name},
                                  {"inputs", node.inputs},
                                  {"attributes", node.attributes}}));
    if (!node.data.empty()) nodes.back().set("data", node.data);
  }
  Json::Array outputs;
  for (const Output& output : graph.outputs())
    outputs.push_back(Json::object({{"name", output.name}, {"node", output.node}}));
  return Json::object({{"nodes", std::move(nodes)}, {"outputs", std::move(outputs)}});
}

Graph graph_from_json(const JsonField& json) {
  Graph graph;
  for (const JsonField& entry : json["nodes"].items()) {
    Node node = node_from_json(entry, graph.size());
    try {
      graph.add(std::move(node));
    } catch (const Error& error) {
      entry.fail(cat("is not a sound node (", error.cause(), ")"));
    }
  }
  for (const JsonField& output : json["outputs"].items())
    graph.add_output(output["name"].string(),
                     static_cast<NodeId>(output["node"].integer(0, graph.size() - 1)));
  return graph;
}

}  // namespace sixfold
