#pragma once

#include <span>
#include <vector>

#include "backend/stage.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/lazy_memory.h"
#include "base/dtype.h"
#include "graph/state.h"

namespace sixfold::cpu {

// A cache is cut into segments of this many positions, and attention works through one at a time.
inline constexpr int64_t segment_positions = 256;

// Where each state lies in a session's memory.
struct StateLayout {
  struct Entry {
    State state;
    int64_t offset = 0;         // In halves into a segment or the rings; in floats into windows or matrices.
    int64_t step_offset = 0;    // Into a row of the latest step.
    int64_t ring_segments = 0;  // 0 for a cache of the whole context.
  };

  StateLayout(std::span<const State> states, int64_t context);
  int64_t snapshot_bytes() const;
  int64_t bytes() const;  // Of a session that has generated until the context is full.

  std::vector<Entry> entries;
  int64_t segments = 0;
  int64_t segment_halves = 0;  // Of all layers and heads, which lie together so that memory fills in order.
  int64_t ring_halves = 0;
  int64_t memory_state = -1;  // Which is laid out as a cache.
  int64_t memory_halves = 0;
  int64_t window_floats = 0;
  int64_t matrix_floats = 0;
  int64_t step_floats = 0;  // Of one row, for all layers.
};

// One head's keys and values in one segment, as f16 matrices for the linear kernel.
struct CacheSegment {
  Panels keys;    // From a query to the scores of the positions.
  Panels values;  // From the shares of the positions to a head's result.
};

// A step writes only where it counts for nothing until it is committed: keys and values past position(), or
// over what has left a ring's window; and matrices into a second set, which a commit makes the first.
class CpuSession final : public Session {
 public:
  CpuSession(const StateLayout& layout, const Kernels& kernels);  // Which must outlive it.

  bool can_rewind_to(int64_t target) override;
  int64_t memory_floats() const override;

  void begin_step(const Span& span);
  // `row` counts from position(). Different rows may be stored at the same time.
  void store_cache(int64_t state, int64_t row, const float* keys, const float* values) {
    store_slot(state, position() + row, keys, values);
  }
  // A window's input, or a matrix's update. It is dropped if no commit can need it.
  void store_row(int64_t state, int64_t row, std::span<const float> x);

  CacheSegment cache(int64_t state, int64_t head, int64_t segment) const;
  const float* window_row(int64_t state, int64_t row) const;  // -1 is the latest.
  const float* matrices(int64_t state) const { return committed_ + layout_.entries[state].offset; }
  float* stepped_matrices(int64_t state) const { return stepped_ + layout_.entries[state].offset; }

 private:
  void keep(int64_t rows) override;
  void store_memory(std::span<const float> rows) override;
  std::span<std::byte> windows() override;

  void store_slot(int64_t state, int64_t slot, const float* keys, const float* values);
  Half* keys_of(int64_t state, int64_t head, int64_t segment) const;  // The values follow them.
  int64_t first_stored_row(const State& state) const;
  Rows<float> step_rows(const StateLayout::Entry& entry) const;

  const StateLayout& layout_;
  const Kernels& kernels_;
  LazyMemory caches_;
  LazyMemory memory_;
  LazyMemory step_rows_;
  LazyMemory second_matrices_;
  LazyMemory snapshotted_;  // It holds the next four.
  Half* rings_;
  float* windows_;
  float* first_matrices_;
  int64_t* rings_end_;  // Past the furthest position that was ever stored in the rings, if there are any.
  float* committed_;    // These two are the first and second matrices, in either order.
  float* stepped_;
  Span step_;
};

}  // namespace sixfold::cpu
