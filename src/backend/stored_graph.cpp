#include "backend/stored_graph.h"

#include <algorithm>

#include "graph/serialise.h"

namespace sixfold {

StoredGraphFiles store_graph(const StageSource& source, const Path& folder, const Observer& observer,
                             const StoreMatrix& store) {
  const Graph& graph = source.graph;
  const std::string graph_name = source.name + ".graph.json", weights_name = source.name + ".safetensors";
  write_file_atomically(folder / graph_name, graph_to_json(graph).dump());

  const std::vector<bool> matrices = find_matrices(graph);
  Progress progress{.activity = "Packing weights",
                    .total = static_cast<uint64_t>(std::ranges::count(graph.nodes(), Op::weight, &Node::op))};
  SafetensorsWriter file(folder / weights_name, progress.total * tensors_per_matrix);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op != Op::weight) continue;
    if (matrices[id]) {
      store(file, node.name, source.weights.matrix(node.name).view());
    } else {
      const std::vector<float> values = source.weights.floats(node.name);
      file.add(node.name, DType::f32, fixed_dims(node.shape), std::as_bytes(std::span(values)));
    }
    ++progress.done;
    observer.progress(progress);
  }
  file.finish();
  return {Json::object({{"graph", graph_name}, {"weights", weights_name}}),
          fs::file_size(folder / weights_name)};
}

StoredGraph::StoredGraph(const StoredStage& stage)
    : path_(stage.bundle.file(stage.description["weights"].string())),
      graph_(graph_from_json(JsonField::read(stage.bundle.file(stage.description["graph"].string()),
                                             Code::bad_bundle, std::string(Bundle::damage_remedy)))),
      file_(path_, Code::bad_bundle, std::string(Bundle::damage_remedy)) {}

std::span<const float> StoredGraph::floats(const Node& weight) const {
  if (weight.op == Op::constant) return weight.data;
  const std::optional<TensorView> tensor = file_.find(weight.name);
  if (!tensor || tensor->type != DType::f32 || to_shape(tensor->dims) != weight.shape) fail_weight(weight);
  return view_as<float>(tensor->bytes);
}

void StoredGraph::fail_weight(const Node& weight) const {
  throw Error(Code::bad_bundle, {.cause = cat(path_, " has no sound weight ", quote(weight.name),
                                              " of shape ", to_string(weight.shape)),
                                 .remedy = std::string(Bundle::damage_remedy)});
}

}  // namespace sixfold
