#include "backends/cpu/session.h"

#include <array>
#include <utility>

#include "backends/cpu/plan.h"

namespace sixfold::cpu {
namespace {

constexpr int64_t half_bytes = sizeof(Half), float_bytes = sizeof(float);

// Of one head in one segment.
int64_t key_halves(const State& state) { return segment_positions * state.width; }
int64_t head_halves(const State& state) {
  return key_halves(state) + segment_positions * round_up(state.width, panel_width);
}

}  // namespace

StateLayout::StateLayout(std::span<const State> states, int64_t context)
    : segments(divide_up(context, segment_positions)) {
  const auto take = [](int64_t& end, int64_t size) { return std::exchange(end, end + size); };
  for (const State& state : states) {
    if (state.kind == State::Kind::cache) {
      entries.push_back({state, take(segment_halves, state.heads * head_halves(state))});
    } else {
      entries.push_back({state, take(window_floats, state.rows * state.width),
                         take(step_floats, std::min(context, rows_per_call) * state.width)});
    }
  }
}

int64_t StateLayout::bytes() const {
  return segments * segment_halves * half_bytes + (window_floats + step_floats) * float_bytes;
}

CpuSession::CpuSession(const StateLayout& layout)
    : layout_(layout),
      caches_(layout.segments * layout.segment_halves * half_bytes),
      step_rows_(layout.step_floats * float_bytes),
      windows_(layout.window_floats) {}

Half* CpuSession::keys_of(int64_t state, int64_t head, int64_t segment) const {
  const StateLayout::Entry& entry = layout_.entries[state];
  return caches_.as<Half>() + segment * layout_.segment_halves + entry.offset +
         head * head_halves(entry.state);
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

void CpuSession::store_cache(int64_t state, int64_t row, const float* keys, const float* values) {
  const State& shape = layout_.entries[state].state;
  const int64_t segment = (position() + row) / segment_positions, at = (position() + row) % segment_positions;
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

float* CpuSession::step_row(int64_t state, int64_t row) const {
  const StateLayout::Entry& entry = layout_.entries[state];
  return step_rows_.as<float>() + entry.step_offset + row * entry.state.width;
}

void CpuSession::store_window(int64_t state, int64_t row, const float* x) {
  std::copy_n(x, layout_.entries[state].state.width, step_row(state, row));
}

const float* CpuSession::window_row(int64_t state, int64_t row) const {
  if (row >= 0) return step_row(state, row);
  const StateLayout::Entry& entry = layout_.entries[state];
  return &windows_[entry.offset + (entry.state.rows + row) * entry.state.width];
}

void CpuSession::keep(int64_t rows) {
  for (int64_t index = 0; index < std::ssize(layout_.entries); ++index) {
    const auto& [state, offset, step_offset] = layout_.entries[index];
    if (state.kind != State::Kind::window) continue;
    slide_window(windows().subspan(offset * float_bytes, state.rows * state.width * float_bytes),
                 std::as_bytes(std::span(step_row(index, 0), step_row(index, rows))));
  }
}

}  // namespace sixfold::cpu
