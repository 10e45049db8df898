#include "backends/qnn/lower/plan.h"

#include <algorithm>

#include "graph/split.h"

namespace sixfold::qnn {
namespace {

// The matrix unit works in tiles of 32 rows, so 32 rows cost little more than one, with every row's logits.
constexpr int64_t tile_rows = 32;
constexpr int64_t medium_rows = 128;
constexpr int64_t wide_rows = 512;
constexpr int64_t first_bucket = 512;
constexpr int64_t narrow_growth = 4;

std::vector<int64_t> buckets(int64_t first, int64_t growth, int64_t context) {
  std::vector<int64_t> sizes;
  for (int64_t size = first; size < context; size *= growth) sizes.push_back(size);
  sizes.push_back((context + tile_rows - 1) / tile_rows * tile_rows);
  return sizes;
}

// Narrow calls are bound by reading the weights, so they lose little in a large bucket. Wide calls compute
// over every slot, so their buckets lie closer and count the new rows: the first has no cache at all.
std::vector<StaticShape> shapes_for_shared_weights(int64_t context) {
  std::vector<StaticShape> shapes;
  for (const int64_t past : buckets(first_bucket, narrow_growth, context)) {
    shapes.push_back({1, past, true});
    shapes.push_back({tile_rows, past, true});
  }
  if (context >= wide_rows)
    for (const int64_t total : buckets(wide_rows, 2, context))
      shapes.push_back({wide_rows, total - wide_rows, false});
  return shapes;
}

// Each graph has its own copy of the weights, so there are as few as can be.
std::vector<StaticShape> shapes_for_unshared_weights(int64_t context) {
  std::vector<StaticShape> shapes;
  for (const int64_t past : buckets(first_bucket, 8, context)) shapes.push_back({tile_rows, past, true});
  return shapes;
}

int64_t count_query_heads(const Graph& graph) {
  int64_t heads = 0;
  for (const Node& node : graph.nodes())
    if (node.op == Op::attention) heads += node.shape[1].size;
  return heads;
}

// QAIRT 2.51 keeps two copies of the weights for every graph in a context until it is serialised, and then
// makes a third. Only smaller contexts bound that, at the price of one more call a token for each further
// shard.
class MemoryBudget {
 public:
  MemoryBudget(const StageSource& source, const Target& target)
      : element_bytes_(source.weights.format() == WeightFormat::f16 ? 2 : 1),
        bytes_(static_cast<int64_t>(target.compile_memory_bytes)) {
    if (bytes_ == 0)
      bytes_ =
          (count_matrix_elements(source.graph) * element_bytes_ < 300 * megabyte ? 4000 : 8000) * megabyte;
  }

  bool holds(const std::vector<Graph>& shards, size_t graphs_each) const {
    constexpr int64_t fixed_bytes = 150 * megabyte,
                      largest_shard_bytes = 1000 * megabyte;  // What one NPU process maps well.
    return std::ranges::all_of(shards, [&](const Graph& shard) {
      const int64_t elements = count_matrix_elements(shard), weight_bytes = elements * element_bytes_;
      // The two terms for a graph's ops are fitted to compiling LFM2.5-230M's shape and SmolLM2-135M.
      const int64_t graph_bytes = 3 * weight_bytes + elements * 2 / 5 + count_query_heads(shard) * 950'000;
      return weight_bytes <= largest_shard_bytes &&
             fixed_bytes + static_cast<int64_t>(graphs_each) * graph_bytes + 2 * weight_bytes <= bytes_;
    });
  }

  // The fewest shards that it holds, or else as many as the graph can be cut into.
  std::vector<Graph> split(const Graph& graph, size_t graphs_each) const {
    for (int64_t count = 1;; ++count) {
      std::vector<Graph> shards = split_graph(graph, count);
      if (holds(shards, graphs_each) || std::ssize(shards) < count) return shards;
    }
  }

 private:
  static constexpr int64_t megabyte = 1'000'000;
  int64_t element_bytes_;
  int64_t bytes_;
};

}  // namespace

std::string Plan::graph_name(const std::string& stage, size_t shape, size_t shard) const {
  return cat(stage, "_rows", shapes[shape].rows, "_past", shapes[shape].past,
             shards.size() > 1 ? cat("_shard", shard) : "");
}

Plan plan_stage(const StageSource& source, const Target& target) {
  const MemoryBudget budget(source, target);
  if (!target.share_weights)
    return {shapes_for_unshared_weights(source.context), budget.split(source.graph, 1)};
  Plan plan{.shapes = shapes_for_shared_weights(source.context)};
  plan.shards = budget.split(source.graph, plan.shapes.size());
  // A medium width saves milliseconds once a prompt, which is not worth another shard.
  if (source.context > medium_rows)
    for (const int64_t past : buckets(first_bucket, narrow_growth, source.context))
      if (budget.holds(plan.shards, plan.shapes.size() + 1))
        plan.shapes.push_back({medium_rows, past, false});
  return plan;
}

}  // namespace sixfold::qnn
