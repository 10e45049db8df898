#pragma once

// What Arm's variants share. Their integer linears differ only in the instruction that multiplies, so each
// is a `Unit` for the drivers here, with:
//   most_rows   of a tile;
//   is_zipped   whether it wants each channel's weights of two groups together;
//   sum<rows>   (inputs, weights, groups, upcoming, sums), which meanwhile asks for the bytes at `upcoming`.

#include <arm_neon.h>

#include <utility>

#include "backends/cpu/kernels/row_loops.h"
#include "backends/cpu/kernels/tiles.h"

namespace sixfold::cpu::neon {

inline constexpr int64_t quarters = 4;  // Of a panel. Each is a register.

template <int64_t rows>
using Sums = int32x4_t[rows][quarters];

// The part of a product that one set of exact sums covers. Only the last can have an odd number of groups.
struct Block {
  int64_t first_group;
  int64_t groups;

  Rows<const std::byte> inputs(Rows<const std::byte> x) const {
    return x.from(0, inputs_offset(first_group));
  }

  template <int64_t rows>
  void add_to(Rows<float> out, const Sums<rows>& sums, const float* scales, Rows<const std::byte> x) const {
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t at = 0; at < panel_width; at += 4) {
        const float32x4_t before = first_group == 0 ? vdupq_n_f32(0) : vld1q_f32(out[row] + at);
        const float32x4_t scaled = vmulq_f32(vcvtq_f32_s32(sums[row][at / 4]), vld1q_f32(scales + at));
        vst1q_f32(out[row] + at, vfmaq_n_f32(before, scaled, loops::scale_of(x[row])));
      }
  }
};

// Calls action(part, block, out) for each block of each panel. `unit` is the groups of a format's run.
template <int64_t unit, class Action>
void for_each_panel_block(const Panels& weights, Rows<float> out, const Action& action) {
  const int64_t stored = round_up(divide_up(weights.depth, w8_group), unit);
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for_each_block<std::max<int64_t>(unit, 2)>(weights.depth, [&](int64_t first, int64_t groups) {
      action(weights.part(panel, 1), Block{first, std::min(groups, stored - first)},
             out.from(0, panel * panel_width));
    });
}

// Stores a quarter of two groups of 8-bit weights.
template <bool is_zipped>
void store_quarter(int8x16_t first, int8x16_t second, int8_t* out) {
  const int32x4_t a = vreinterpretq_s32_s8(first), b = vreinterpretq_s32_s8(second);
  vst1q_s8(out, is_zipped ? vreinterpretq_s8_s32(vzip1q_s32(a, b)) : first);
  vst1q_s8(out + group_bytes, is_zipped ? vreinterpretq_s8_s32(vzip2q_s32(a, b)) : second);
}

// Each channel's multiplier in all the bytes of its lane.
inline uint8x16_t multipliers_of(const W4Run& run, int64_t quarter) {
  const uint8x16_t lanes = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
  return vqtbl1q_u8(vld1q_u8(run.multipliers), vaddq_u8(lanes, vdupq_n_u8(4 * quarter)));
}

// A format gives a block as `planes` matrices of bytes, the most significant first: where they lie, or else
// written to `room`. An odd group is followed by weights that meet only zeros.
inline constexpr int64_t plane_bytes = most_block_groups * group_bytes;

struct W8 {
  static constexpr int64_t unit = 1, planes = 1;
  static int64_t offset_of(int64_t group) { return group * group_bytes; }

  template <bool is_zipped>
  static const int8_t* bytes_of(const std::byte* packed, int64_t groups, int8_t* room) {
    const auto* in = reinterpret_cast<const int8_t*>(packed);
    if (!is_zipped && groups % 2 == 0) return in;
    for (int64_t group = 0; group < groups; group += 2) {
      const int64_t at = offset_of(group), next = offset_of(std::min(group + 1, groups - 1));
      for (int64_t i = 0; i < group_bytes; i += 16)
        store_quarter<is_zipped>(vld1q_s8(in + at + i), vld1q_s8(in + next + i), room + at + i);
    }
    return room;
  }
};

struct W4 {
  static constexpr int64_t unit = W4Run::groups, planes = 1;
  static int64_t offset_of(int64_t group) { return group / unit * int64_t{sizeof(W4Run)}; }

  template <bool is_zipped>
  static const int8_t* bytes_of(const std::byte* packed, int64_t groups, int8_t* room) {
    for (int64_t index = 0; index < groups / unit; ++index) {
      const W4Run& run = reinterpret_cast<const W4Run*>(packed)[index];
      for (int64_t quarter = 0; quarter < quarters; ++quarter) {
        const auto weights = [multipliers = multipliers_of(run, quarter)](uint8x16_t nibbles) {
          return vreinterpretq_s8_u8(vmulq_u8(vsubq_u8(nibbles, vdupq_n_u8(W4Run::bias)), multipliers));
        };
        for (int64_t group = 0; group < unit; group += 2) {
          const uint8x16_t pairs = vld1q_u8(run.pairs[group / 2][4 * quarter]);
          store_quarter<is_zipped>(weights(vandq_u8(pairs, vdupq_n_u8(0xF))), weights(vshrq_n_u8(pairs, 4)),
                                   room + (index * unit + group) * group_bytes + 16 * quarter);
        }
      }
    }
    return room;
  }
};

struct I16 {
  static constexpr int64_t unit = 1, planes = 2;
  static int64_t offset_of(int64_t group) { return group * i16_group_bytes; }

  template <bool is_zipped>
  static const int8_t* bytes_of(const std::byte* packed, int64_t groups, int8_t* room) {
    const auto split = [packed](int64_t group, int64_t at) {
      const auto* pairs = reinterpret_cast<const int32_t*>(packed + offset_of(group) + at);
      const int32x4_t first = vld1q_s32(pairs), second = vld1q_s32(pairs + panel_width);
      const int16x8_t a = vreinterpretq_s16_s32(vzip1q_s32(first, second)),
                      b = vreinterpretq_s16_s32(vzip2q_s32(first, second));
      return int8x16x2_t{
          {vcombine_s8(vrshrn_n_s16(a, 8), vrshrn_n_s16(b, 8)), vcombine_s8(vmovn_s16(a), vmovn_s16(b))}};
    };
    for (int64_t group = 0; group < groups; group += 2)
      for (int64_t at = 0; at < group_bytes; at += 16) {
        const int8x16x2_t first = split(group, at), second = split(std::min(group + 1, groups - 1), at);
        for (int64_t plane = 0; plane < planes; ++plane)
          store_quarter<is_zipped>(first.val[plane], second.val[plane],
                                   room + plane * plane_bytes + group * group_bytes + at);
      }
    return room;
  }
};

// Sums may wrap on the way, so they are joined without a sign.
inline int32x4_t join_planes(int32x4_t high, int32x4_t low) {
  return vreinterpretq_s32_u32(vmlaq_n_u32(vreinterpretq_u32_s32(low), vreinterpretq_u32_s32(high), 256));
}

template <class Unit, class Format>
void integer_linear(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  alignas(64) int8_t room[Format::planes * plane_bytes];
  for_each_panel_block<Format::unit>(weights, out, [&](const Panels& part, Block block, Rows<float> totals) {
    const std::byte* packed = part.values.data + Format::offset_of(block.first_group);
    const int8_t* bytes = Format::template bytes_of<Unit::is_zipped>(packed, block.groups, room);
    // The first tile fetches the next block. The others ask for what is already there.
    const void* upcoming = packed + Format::offset_of(block.groups);
    for_each_tile<Unit::most_rows>(rows, [&]<int64_t count>(int64_t row) {
      const Rows<const std::byte> inputs = block.inputs(x.from(row));
      Sums<count> sums, low;
      Unit::template sum<count>(inputs, bytes, block.groups, std::exchange(upcoming, bytes), sums);
      if constexpr (Format::planes == 2) {
        const void* rest = row == 0 ? packed + Format::offset_of(block.groups) * 3 / 2 : upcoming;
        Unit::template sum<count>(inputs, bytes + plane_bytes, block.groups, rest, low);
        for (int64_t i = 0; i < count * quarters; ++i)
          sums[i / quarters][i % quarters] =
              join_planes(sums[i / quarters][i % quarters], low[i / quarters][i % quarters]);
      }
      block.add_to<count>(totals.from(row), sums, part.scales, x.from(row));
    });
  });
}

// What every step of a Unit's loop does: it takes two groups, which are two cache lines.
[[gnu::always_inline]] inline void prefetch_step(const void* upcoming, int64_t group) {
  __builtin_prefetch(static_cast<const std::byte*>(upcoming) + group * group_bytes);
  __builtin_prefetch(static_cast<const std::byte*>(upcoming) + (group + 1) * group_bytes);
}

}  // namespace sixfold::cpu::neon
