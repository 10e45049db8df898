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
  for (const int64_t past : buckets(first_bucket, 4, context)) {
    shapes.push_back({1, past, true});
    shapes.push_back({tile_rows, past, true});
  }
  // Every graph costs memory to compile and to load, so only a session's first prompt gets this width.
  if (context > medium_rows) shapes.push_back({medium_rows, shapes[0].past, false});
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

// QAIRT 2.51 keeps two copies of the weights for every graph in a context until it is serialised, and then
// makes a third. Only smaller contexts bound that, at the price of one more call a token for each further
// shard.
int64_t count_shards(const StageSource& source, const Target& target, int64_t graphs_per_context) {
  constexpr double megabyte = 1e6, fixed_bytes = 250 * megabyte, largest_shard_bytes = 1000 * megabyte;
  const auto elements = static_cast<double>(count_matrix_elements(source.graph));
  const double weight_bytes = elements * (source.weights.format() == WeightFormat::f16 ? 2 : 1);
  const double default_budget = (weight_bytes < 300 * megabyte ? 4000 : 8000) * megabyte;
  const double budget =
      target.compile_memory_bytes > 0 ? static_cast<double>(target.compile_memory_bytes) : default_budget;
  const double needed =
      static_cast<double>(graphs_per_context) * (3 * weight_bytes + 0.45 * elements) + 2 * weight_bytes;
  return 1 + static_cast<int64_t>(std::max(needed / std::max(budget - fixed_bytes, megabyte),
                                           weight_bytes / largest_shard_bytes));
}

}  // namespace

std::string Plan::graph_name(const std::string& stage, size_t shape, size_t shard) const {
  return cat(stage, "_rows", shapes[shape].rows, "_past", shapes[shape].past,
             shards.size() > 1 ? cat("_shard", shard) : "");
}

Plan plan_stage(const StageSource& source, const Target& target) {
  Plan plan{.shapes = target.share_weights ? shapes_for_shared_weights(source.context)
                                           : shapes_for_unshared_weights(source.context)};
  plan.shards = split_graph(source.graph,
                            count_shards(source, target, target.share_weights ? std::ssize(plan.shapes) : 1));
  return plan;
}

}  // namespace sixfold::qnn
