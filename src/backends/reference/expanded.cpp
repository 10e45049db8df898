// The reference back end on expanded graphs: what the NPU should compute, and a test of expansion that needs
// no NPU.

#include <algorithm>

#include "backend/static_stage.h"
#include "backends/reference/interpreter.h"
#include "backends/reference/reference.h"
#include "graph/split.h"

namespace sixfold::reference {
namespace {

class ExpandedGraph final : public StaticGraph {
 public:
  ExpandedGraph(Graph graph, const Weights& weights, std::shared_ptr<ThreadPool> pool)
      : pool_(std::move(pool)), interpreter_(std::move(graph), WeightAccess::rounding(weights), *pool_) {}

  std::vector<Port> ports() const override {
    std::vector<Port> all;
    const auto add = [&](const std::string& name, const Node& node) {
      all.push_back({name, elements(node) *
                               static_cast<int64_t>(node.flag("indices") ? sizeof(int32_t) : sizeof(Half))});
    };
    for (const NodeId id : graph().inputs()) add(graph()[id].name, graph()[id]);
    for (const Output& output : graph().outputs()) add(output.name, graph()[output.node]);
    return all;
  }

  void run(std::span<void* const> addresses) override {
    auto address = addresses.begin();
    std::vector<std::vector<float>> inputs;
    for (const NodeId id : graph().inputs()) {
      std::vector<float>& values = inputs.emplace_back(elements(graph()[id]));
      if (graph()[id].flag("indices")) {
        std::copy_n(static_cast<const int32_t*>(*address++), values.size(), values.begin());
      } else {
        half_to_float({static_cast<const Half*>(*address++), values.size()}, values);
      }
    }
    for (const Tensor& output : interpreter_.run({.inputs = {inputs.begin(), inputs.end()}}))
      float_to_half(output.data, {static_cast<Half*>(*address++), output.data.size()});
  }

 private:
  const Graph& graph() const { return interpreter_.graph(); }
  static int64_t elements(const Node& node) { return element_count(fixed_dims(node.shape)); }

  std::shared_ptr<ThreadPool> pool_;
  Interpreter interpreter_;
};

}  // namespace

std::unique_ptr<Stage> interpret_expanded(const StageSource& source, std::span<const StaticShape> shapes,
                                          int64_t shard_count, int threads) {
  const auto pool = std::make_shared<ThreadPool>(threads);
  const std::vector<Graph> shards = split_graph(source.graph, shard_count);
  std::vector<StaticVariant> variants;
  for (const StaticShape& shape : shapes) {
    variants.push_back({.shape = shape});
    for (const Graph& shard : shards)
      variants.back().shards.push_back(
          std::make_shared<ExpandedGraph>(expand(shard, source.weights, shape), source.weights, pool));
  }
  return make_static_stage(StaticInterface::of(source.graph), std::move(variants), source.context);
}

}  // namespace sixfold::reference
