#include "backends/qnn/lower/memory.h"

#include <algorithm>
#include <map>

#include "backend/static_interface.h"
#include "backends/qnn/lower/shard_size.h"
#include "graph/ring.h"

namespace sixfold::qnn {
namespace {

constexpr uint64_t number_bytes = 2;  // Only a cache may be narrower.

// One for each port, at its largest.
Footprint count_buffers(const StageSource& source, const Plan& plan) {
  const ShardSize size = ShardSize::of(source.graph, source);
  Footprint footprint{.position_bytes = number_bytes,  // The mask.
                      .fixed_bytes = static_cast<uint64_t>(size.recurrent_bytes)};
  std::map<int64_t, int64_t> mask_slots;  // By window.
  for (const auto& [cache, query_heads, slot_bytes] : size.attentions) {
    footprint.add_cache(cache.rows > 0 ? ring_slots(cache.rows) : 0, slot_bytes);
    footprint.row_bytes += slot_bytes;
    for (const StaticShape& shape : plan.shapes)
      if (needs_ring_mask(cache, shape))
        mask_slots[cache.rows] = std::max(mask_slots[cache.rows], cache_slots(cache, shape.past));
  }
  for (const auto& [window, slots] : mask_slots) footprint.row_bytes += slots * number_bytes;
  const auto add = [&](const std::vector<StaticInterface::Rows>& ports) {
    for (const StaticInterface::Rows& port : ports)
      (port.wanted_only ? footprint.wanted_row_bytes : footprint.row_bytes) += port.width * number_bytes;
  };
  const StaticInterface interface = StaticInterface::of(source.graph);
  add(interface.inputs);
  for (const Graph& shard : plan.shards) add(StaticInterface::of(shard).outputs);
  for (const auto& table : interface.tables) footprint.row_bytes += 2 * table.angles.pairs() * number_bytes;
  for (const State& state : interface.states) {
    if (state.kind == State::Kind::window || state.kind == State::Kind::memory)
      footprint.fixed_bytes += state.rows * state.width * number_bytes;
    if (state.kind == State::Kind::window) footprint.wanted_row_bytes += state.width * number_bytes;
  }
  return footprint;
}

}  // namespace

Footprint predict_footprint(const StageSource& source, const Plan& plan) {
  Footprint footprint = count_buffers(source, plan);
  for (size_t index = 0; index < plan.shapes.size(); ++index)
    footprint.variants.push_back({.shape = plan.shapes[index], .own_weights = !plan.shares_weights(index)});
  for (const PlannedContext& context : plan.contexts(source.name)) {
    const ShardSize size = ShardSize::of(plan.shards[context.shard], source);
    footprint.files[context.file] = {static_cast<uint64_t>(size.binary_bytes(context.graphs)),
                                     static_cast<uint64_t>(size.spill_fill_bytes(context.graphs))};
    for (const size_t index : context.serves) footprint.variants[index].files.push_back(context.file);
  }
  return footprint;
}

}  // namespace sixfold::qnn
