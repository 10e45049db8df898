#pragma once

// What the variants share to cut a product into tiles whose sums fit the registers.

#include "backends/cpu/kernels/kernels.h"

namespace sixfold::cpu {

inline constexpr int64_t prefetch_bytes = 1536;

// Calls action.operator()<count>(), for a count from 1 to `most`.
template <int64_t most, class Action>
void with_constant(int64_t count, const Action& action) {
  if (count == most) return action.template operator()<most>();
  if constexpr (most > 1) with_constant<most - 1>(count, action);
}

// Calls action.operator()<count>(first_row) for tiles of about one size.
template <int64_t most, class Action>
void for_each_tile(int64_t rows, const Action& action) {
  const int64_t tiles = divide_up(rows, most);
  for (int64_t index = 0, first = 0, end = 0; index < tiles; ++index, first = end) {
    end = (index + 1) * rows / tiles;
    with_constant<most>(end - first, [&]<int64_t count>() { action.template operator()<count>(first); });
  }
}

// Where a group's 16-bit inputs start in a quantised row.
constexpr int64_t inputs_offset(int64_t group) {
  return quantised_header_bytes + group * w8_group * int64_t{sizeof(int16_t)};
}

// Calls action.operator()<panels>(part, first_group, groups, out) for each block of up to `together` panels,
// which are read side by side. `unit` is the groups of a format's run.
template <int64_t together, int64_t unit, class Action>
void for_each_streamed_block(const Panels& weights, Rows<float> out, const Action& action) {
  for (int64_t panel = 0; panel < weights.count; panel += together) {
    const Panels part = weights.part(panel, together);
    for (int64_t i = 0; i < part.count; ++i) __builtin_prefetch(part.scales + i * panel_width);
    with_constant<together>(part.count, [&]<int64_t panels>() {
      for_each_block<unit>(weights.depth, [&](int64_t first, int64_t groups) {
        action.template operator()<panels>(part, first, groups, out.from(0, panel * panel_width));
      });
    });
  }
}

// Asks for what follows byte `at` of some streams that are read side by side. Past their end, that is the
// start of the next such streams. Two a thread draw a fifth more from memory than one, and four 5% more
// again.
template <int64_t count>
[[gnu::always_inline]] inline void prefetch_after(Rows<const std::byte> streams, int64_t at) {
  at += count <= 2 ? prefetch_bytes : prefetch_bytes / 3;
  if (at >= streams.stride) at += (count - 1) * streams.stride;
  for (int64_t stream = 0; stream < count; ++stream) __builtin_prefetch(streams[stream] + at);
}

}  // namespace sixfold::cpu
