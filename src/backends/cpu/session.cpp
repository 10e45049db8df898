#include "backends/cpu/session.h"

#include <array>
#include <utility>

#include "backends/cpu/cpu.h"
#include "backends/cpu/plan.h"
#include "backends/cpu/recurrence.h"

namespace sixfold::cpu {
namespace {

constexpr int64_t half_bytes = sizeof(Half), float_bytes = sizeof(float);
// A step that wants more rows than this is scoring a text, and not checking a draft.
constexpr int64_t draft_rows = 32;

// Of one head in one segment.
int64_t key_halves(const State& state) { return segment_positions * state.width; }
int64_t head_halves(const State& state) {
  return key_halves(state) + segment_positions * round_up(state.width, panel_width);
}

}  // namespace

// A ring holds what the first row of a call sees, and the call's other rows.
int64_t most_cache_slots(const State& cache) {
  return cache.rows > 0 ? round_up(cache.rows + rows_per_call - 1, segment_positions) : 0;
}

StateLayout::StateLayout(std::span<const State> states, int64_t context)
    : segments(divide_up(context, segment_positions)) {
  const auto take = [](int64_t& end, int64_t size) { return std::exchange(end, end + size); };
  for (const State& state : states) {
    if (state.kind == State::Kind::window) {
      const int64_t floats = round_up(state.rows * state.width, panel_width);
      entries.push_back({state, take(window_floats, floats), take(step_floats, state.width)});
    } else if (state.kind == State::Kind::matrix) {
      entries.push_back({state, take(matrix_floats, state.heads * cpu::matrix_floats(state)),
                         take(step_floats, UpdateLayout(state).width)});
    } else if (state.kind == State::Kind::memory) {
      memory_state = std::ssize(entries);
      memory_halves = divide_up(state.rows, segment_positions) * head_halves(state);
      entries.push_back({state});
    } else if (state.rows > 0 && most_cache_slots(state) < context) {
      const int64_t ring = most_cache_slots(state) / segment_positions;
      entries.push_back({state, take(ring_halves, ring * state.heads * head_halves(state)), 0, ring});
    } else {
      entries.push_back({state, take(segment_halves, state.heads * head_halves(state))});
    }
  }
}

int64_t StateLayout::snapshot_bytes() const {
  const int64_t end_bytes = ring_halves > 0 ? sizeof(int64_t) : 0;
  return ring_halves * half_bytes + (window_floats + matrix_floats) * float_bytes + end_bytes;
}

int64_t StateLayout::bytes() const {
  return (segments * segment_halves + memory_halves) * half_bytes + snapshot_bytes() +
         (matrix_floats + draft_rows * step_floats) * float_bytes;
}

CpuSession::CpuSession(const StateLayout& layout, const Kernels& kernels)
    : layout_(layout),
      kernels_(kernels),
      caches_(layout.segments * layout.segment_halves * half_bytes),
      memory_(layout.memory_halves * half_bytes),
      step_rows_(rows_per_call * layout.step_floats * float_bytes),
      second_matrices_(layout.matrix_floats * float_bytes),
      snapshotted_(layout.snapshot_bytes()),
      rings_(snapshotted_.as<Half>()),
      windows_(reinterpret_cast<float*>(rings_ + layout.ring_halves)),
      first_matrices_(windows_ + layout.window_floats),
      rings_end_(reinterpret_cast<int64_t*>(first_matrices_ + layout.matrix_floats)),
      committed_(first_matrices_),
      stepped_(second_matrices_.as<float>()) {}

std::span<std::byte> CpuSession::windows() {
  if (committed_ != first_matrices_) {
    std::swap_ranges(committed_, committed_ + layout_.matrix_floats, stepped_);
    std::swap(committed_, stepped_);
  }
  return {snapshotted_.as<std::byte>(), static_cast<size_t>(layout_.snapshot_bytes())};
}

bool CpuSession::can_rewind_to(int64_t target) {
  if (target == 0 || target == position()) return true;
  const auto still_holds = [&](const StateLayout::Entry& entry) {
    if (entry.state.kind == State::Kind::memory) return true;
    if (entry.state.kind != State::Kind::cache) return entry.state.rows == 0;
    if (entry.ring_segments == 0) return true;
    const int64_t first_seen = std::max<int64_t>(target + 1 - entry.state.rows, 0);
    return first_seen >= *rings_end_ - entry.ring_segments * segment_positions;
  };
  return target > 0 && target < position() && std::ranges::all_of(layout_.entries, still_holds);
}

int64_t CpuSession::memory_floats() const {
  if (layout_.memory_state < 0) return 0;
  const State& memory = layout_.entries[layout_.memory_state].state;
  return memory.rows * memory.width;
}

void CpuSession::store_memory(std::span<const float> rows) {
  for (int64_t slot = 0; !rows.empty(); ++slot) {
    store_slot(layout_.memory_state, slot, rows.data(), rows.data());
    rows = rows.subspan(layout_.entries[layout_.memory_state].state.width);
  }
}

void CpuSession::begin_step(const Span& span) {
  step_ = span;
  if (layout_.ring_halves > 0) *rings_end_ = std::max(*rings_end_, position() + span.rows);
}

Half* CpuSession::keys_of(int64_t state, int64_t head, int64_t segment) const {
  const StateLayout::Entry& entry = layout_.entries[state];
  const int64_t halves = head_halves(entry.state);
  if (state == layout_.memory_state) return memory_.as<Half>() + segment * halves;
  if (entry.ring_segments > 0)
    return rings_ + entry.offset + (segment % entry.ring_segments * entry.state.heads + head) * halves;
  return caches_.as<Half>() + segment * layout_.segment_halves + entry.offset + head * halves;
}

CacheSegment CpuSession::cache(int64_t state, int64_t head, int64_t segment) const {
  const State& shape = layout_.entries[state].state;
  const auto* keys = reinterpret_cast<const std::byte*>(keys_of(state, head, segment));
  return {.keys = {.values = {keys, shape.width * panel_width * half_bytes},
                   .count = segment_positions / panel_width,
                   .depth = shape.width},
          .values = {
              .values = {keys + key_halves(shape) * half_bytes, segment_positions * panel_width * half_bytes},
              .count = divide_up(shape.width, panel_width),
              .depth = segment_positions}};
}

void CpuSession::store_slot(int64_t state, int64_t slot, const float* keys, const float* values) {
  const State& shape = layout_.entries[state].state;
  const int64_t segment = slot / segment_positions, at = slot % segment_positions;
  for (int64_t head = 0; head < shape.heads; ++head, keys += shape.width, values += shape.width) {
    Half* start = keys_of(state, head, segment);
    Half* key_column = start + at / panel_width * panel_width * shape.width + at % panel_width;
    Half* value_row = start + key_halves(shape) + at * panel_width;
    for (int64_t first = 0; first < shape.width; first += panel_width) {
      const size_t count = std::min(panel_width, shape.width - first);
      std::array<Half, panel_width> halves;
      float_to_half({keys + first, count}, {halves.data(), count});
      for (size_t i = 0; i < count; ++i) key_column[(first + i) * panel_width] = halves[i];
      float_to_half({values + first, count}, {value_row + first * segment_positions, count});
    }
  }
}

// Only a step that wants all its rows can be committed in part. Any other needs no more than a window's
// worth.
int64_t CpuSession::first_stored_row(const State& state) const {
  if (step_.wanted == Wanted::all) return 0;
  return state.kind == State::Kind::window ? std::max<int64_t>(step_.rows - state.rows, 0) : step_.rows;
}

Rows<float> CpuSession::step_rows(const StateLayout::Entry& entry) const {
  return {step_rows_.as<float>() + entry.step_offset, layout_.step_floats};
}

void CpuSession::store_row(int64_t state, int64_t row, std::span<const float> x) {
  const StateLayout::Entry& entry = layout_.entries[state];
  const int64_t first = first_stored_row(entry.state);
  if (row >= first) std::ranges::copy(x, step_rows(entry)[row - first]);
}

const float* CpuSession::window_row(int64_t state, int64_t row) const {
  const StateLayout::Entry& entry = layout_.entries[state];
  return windows_ + entry.offset + (entry.state.rows + row) * entry.state.width;
}

void CpuSession::keep(int64_t rows) {
  const bool whole = rows == step_.rows;
  ensure(whole || step_.wanted == Wanted::all || layout_.step_floats == 0,
         "only a step that wanted all its rows can be committed in part");
  for (const StateLayout::Entry& entry : layout_.entries) {
    const State& state = entry.state;
    if (state.kind == State::Kind::window) {
      const std::span<float> window(windows_ + entry.offset, state.rows * state.width);
      const int64_t stored = rows - first_stored_row(state);
      for (int64_t row = std::max<int64_t>(stored - state.rows, 0); row < stored; ++row)
        slide_window(std::as_writable_bytes(window),
                     std::as_bytes(std::span(step_rows(entry)[row], state.width)));
    } else if (state.kind == State::Kind::matrix && !whole) {
      float* kept = committed_ + entry.offset;
      for (int64_t head = 0; head < state.heads; ++head)
        recur(kernels_, state, head,
              {.count = rows, .updates = step_rows(entry), .before = kept, .after = kept});
    }
  }
  if (whole) std::swap(committed_, stepped_);
}

}  // namespace sixfold::cpu
