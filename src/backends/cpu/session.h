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
    int64_t offset = 0;       // A cache's, in halves into each segment; a window's, in floats.
    int64_t step_offset = 0;  // Of a window's rows from the latest step.
  };

  StateLayout(std::span<const State> states, int64_t context);
  int64_t bytes() const;

  std::vector<Entry> entries;
  int64_t segments = 0;
  int64_t segment_halves = 0;  // Of all layers and heads, which lie together so that memory fills in order.
  int64_t window_floats = 0;
  int64_t step_floats = 0;
};

// One head's keys and values in one segment, as f16 matrices for the linear kernel.
struct CacheSegment {
  Panels keys;    // From a query to the scores of the positions.
  Panels values;  // From the shares of the positions to a head's result.
};

// A step writes its keys and values past position(), where they count for nothing until they are committed.
class CpuSession final : public Session {
 public:
  explicit CpuSession(const StateLayout& layout);  // Which must outlive it.

  // `row` counts from position(). Different rows may be stored at the same time.
  void store_cache(int64_t state, int64_t row, const float* keys, const float* values);
  void store_window(int64_t state, int64_t row, const float* x);

  CacheSegment cache(int64_t state, int64_t head, int64_t segment) const;
  // A row of the latest step or, if `row` is negative, of the window before it.
  const float* window_row(int64_t state, int64_t row) const;

 private:
  void keep(int64_t rows) override;
  std::span<std::byte> windows() override { return std::as_writable_bytes(std::span(windows_)); }

  Half* keys_of(int64_t state, int64_t head, int64_t segment) const;  // The values follow them.
  float* step_row(int64_t state, int64_t row) const;

  const StateLayout& layout_;
  LazyMemory caches_;
  LazyMemory step_rows_;
  std::vector<float> windows_;
};

}  // namespace sixfold::cpu
