// The AVX2 variant's integer linears.

#if defined(__x86_64__)

#include "backends/cpu/kernels/avx2.h"
#include "backends/cpu/kernels/row_loops.h"

namespace sixfold::cpu {
namespace {

[[AVX2]] __m256i load(const void* bytes) { return _mm256_loadu_si256(static_cast<const __m256i*>(bytes)); }

// As a float, because that broadcast is a pure load on AMD's cores.
[[AVX2]] __m256i broadcast_lane(const void* lane) {
  return _mm256_castps_si256(_mm256_broadcast_ss(static_cast<const float*>(lane)));
}

// In assembly because GCC would compute a tile's products first, and spill its sums to make room.
[[AVX2]] void add_products(__m256i& sums, __m256i inputs, __m256i weights) {
  __m256i products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(inputs), "x"(weights));
}

[[AVX2]] void add_byte_products(__m256i& sums, __m256i unsigned_bytes, __m256i signed_bytes) {
  __m256i products;
  asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
      : "+x"(sums), "=&x"(products)
      : "x"(unsigned_bytes), "x"(signed_bytes));
}

// The part of a product that one set of exact sums covers.
struct Block {
  int64_t first_group;
  int64_t groups;

  const std::byte* inputs(const std::byte* row) const { return row + inputs_offset(first_group); }

  [[AVX2]] void add_to(float* out, __m256i sums, const float* scales, const std::byte* row) const {
    const __m256 before = first_group == 0 ? _mm256_setzero_ps() : _mm256_loadu_ps(out);
    const __m256 scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(sums), _mm256_loadu_ps(scales));
    _mm256_storeu_ps(out, _mm256_fmadd_ps(scaled, _mm256_set1_ps(loops::scale_of(row)), before));
  }
};

// A weight format has two ways to run a block, which give the same exact sums. For a few rows, where memory
// sets the pace, `stream` widens the weights as they pass. For many, where arithmetic does, `widen` writes
// them to the L1 cache once, as four vectors of 16-bit pairs for each group.
struct W8 {
  static constexpr int64_t unit = 1;
  static constexpr int64_t streams = 4;  // For one row.
  static int64_t offset_of(int64_t group) { return group * group_bytes; }

  // Shifts widen a group's weights as the pairs (0, 2) and (1, 3), with no shuffle.
  [[AVX2]] static __m256i even_bytes(__m256i bytes) {
    return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
  }
  [[AVX2]] static __m256i odd_bytes(__m256i bytes) { return _mm256_srai_epi16(bytes, 8); }

  template <int64_t rows, int64_t panels>
  [[AVX2]] static void stream(Rows<const std::byte> x, const Panels& weights, Block block,
                              __m256i (&sums)[rows][2 * panels]) {
    for (int64_t group = 0; group < block.groups; ++group) {
      const int64_t at = offset_of(block.first_group + group);
      prefetch_after<panels>(weights.values, at);
#pragma GCC unroll 8
      for (int64_t half = 0; half < 2 * panels; ++half) {
        const __m256i bytes = load(weights.values[half / 2] + at + half % 2 * 32);
        const __m256i even = even_bytes(bytes), odd = odd_bytes(bytes);
#pragma GCC unroll 8
        for (int64_t row = 0; row < rows; ++row) {
          add_products(sums[row][half], broadcast_lane(block.inputs(x[row]) + group * 8), even);
          add_products(sums[row][half], broadcast_lane(block.inputs(x[row]) + group * 8 + 4), odd);
        }
      }
    }
  }

  [[AVX2]] static void widen(const std::byte* weights, int64_t groups, __m256i* out) {
    for (int64_t group = 0; group < groups; ++group, weights += group_bytes, out += 4) {
      const __m256i low = load(weights), high = load(weights + 32);
      out[0] = even_bytes(low);
      out[1] = even_bytes(high);
      out[2] = odd_bytes(low);
      out[3] = odd_bytes(high);
    }
  }
};

struct W4 {
  static constexpr int64_t unit = W4Run::groups;
  static constexpr int64_t streams = 2;
  static constexpr int64_t run_bytes = sizeof(W4Run);
  static constexpr int64_t split_bytes = sizeof(SplitInputs);
  static int64_t offset_of(int64_t group) { return group / unit * run_bytes; }

  // Of two groups' weights: pair 0 is (0, 2) and pair 1 is (1, 3) of the first; 2 and 3 are those of the
  // second.
  [[AVX2, gnu::always_inline]] static __m256i pair_of(__m256i nibbles, int pair) {
    constexpr int bits_above[] = {12, 4, 8, 0};
    return _mm256_srai_epi16(pair == 3 ? nibbles : _mm256_slli_epi16(nibbles, bits_above[pair]), 12);
  }

  // Of half a panel, in both 16-bit halves of each lane.
  [[AVX2]] static __m256i multipliers_of(const W4Run& run, int64_t half) {
    const __m256i all =
        _mm256_castpd_si256(_mm256_broadcast_sd(reinterpret_cast<const double*>(&run.multipliers[half * 8])));
    const __m256i lanes = _mm256_setr_epi32(0, 0x10001, 0x20002, 0x30003, 0x40004, 0x50005, 0x60006, 0x70007);
    const __m256i zero_high_bytes = _mm256_set1_epi16(std::numeric_limits<int16_t>::min());
    return _mm256_shuffle_epi8(all, _mm256_or_si256(lanes, zero_high_bytes));
  }

  // Adds one run to sums[row][first] and the `halves` - 1 after it. A 16-bit lane takes 16 products. It may
  // wrap on the way, but ends within 16 * 8 * 255 of zero.
  template <int64_t halves, int64_t rows, int64_t width>
  [[AVX2, gnu::always_inline]] static void add_run(Rows<const std::byte> inputs, const W4Run& run,
                                                   int64_t first, __m256i (&sums)[rows][width]) {
    const auto split = [&](int64_t row) { return reinterpret_cast<const SplitInputs*>(inputs[row]); };
    __m256i low[rows][halves], high[rows][halves];
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows * halves; ++i) {
      low[i / halves][i % halves] = broadcast_lane(split(i / halves)->low_start);
      high[i / halves][i % halves] = broadcast_lane(split(i / halves)->high_start);
    }
#pragma GCC unroll 8
    for (int64_t group = 0; group < unit; ++group)
#pragma GCC unroll 4
      for (int64_t i = 0; i < rows * halves; ++i) {
        const int64_t row = i / halves, half = i % halves;
        const __m256i pairs = load(run.pairs[group / 2][(first + half) % 2 * 8]);
        const __m256i nibbles =
            _mm256_and_si256(group % 2 == 0 ? pairs : _mm256_srli_epi16(pairs, 4), _mm256_set1_epi8(0xF));
        add_byte_products(low[row][half], broadcast_lane(split(row)->low[group]), nibbles);
        add_byte_products(high[row][half], nibbles, broadcast_lane(split(row)->high[group]));
      }
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows * halves; ++i) {
      const int64_t row = i / halves, half = i % halves;
      const __m256i multipliers = multipliers_of(run, (first + half) % 2);
      add_products(sums[row][first + half], low[row][half], multipliers);
      add_products(sums[row][first + half], high[row][half], _mm256_slli_epi16(multipliers, 8));
    }
  }

  template <int64_t rows, int64_t panels>
  [[AVX2]] static void stream(Rows<const std::byte> x, const Panels& weights, Block block,
                              __m256i (&sums)[rows][2 * panels]) {
    for (int64_t group = 0; group < block.groups; group += unit) {
      const int64_t at = offset_of(block.first_group + group);
      // Twice as far ahead as w8, which is 6% quicker on Zen 3.
#pragma GCC unroll 8
      for (int64_t line = 0; line < run_bytes; line += 64)
        prefetch_after<panels>(weights.values, at + line + prefetch_bytes);
      Rows<const std::byte> inputs =
          x.from(0, split_offset(weights.depth) + (block.first_group + group) / unit * split_bytes);
      constexpr int64_t together = rows == 1 ? 2 : 1;  // As many halves as the registers hold.
#pragma GCC unroll 4
      for (int64_t half = 0; half < 2 * panels; half += together) {
        asm volatile("" : "+r"(inputs.data));  // Or GCC keeps the inputs for the next half, and spills them.
        add_run<together>(inputs, *reinterpret_cast<const W4Run*>(weights.values[half / 2] + at), half, sums);
      }
    }
  }

  [[AVX2]] static void widen(const std::byte* weights, int64_t groups, __m256i* out) {
    const __m256i without_bias = _mm256_set1_epi8(static_cast<char>(0x88));  // Gives two's complement.
    for (const auto* run = reinterpret_cast<const W4Run*>(weights); groups > 0;
         groups -= unit, ++run, out += 4 * unit)
      for (int64_t half = 0; half < 2; ++half) {
        const __m256i multipliers = multipliers_of(*run, half);
        for (int64_t step = 0; step < unit / 2; ++step) {
          const __m256i nibbles = _mm256_xor_si256(load(run->pairs[step][half * 8]), without_bias);
#pragma GCC unroll 4
          for (int pair = 0; pair < 4; ++pair)
            out[(step * 4 + pair) * 2 + half] = _mm256_mullo_epi16(pair_of(nibbles, pair), multipliers);
        }
      }
  }
};

template <class Format, int64_t rows, int64_t panels>
[[AVX2, gnu::flatten]] void stream(Rows<const std::byte> x, const Panels& weights, Block block,
                                   Rows<float> out) {
  __m256i sums[rows][2 * panels] = {};
  Format::template stream<rows, panels>(x, weights, block, sums);
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; ++row)
#pragma GCC unroll 8
    for (int64_t half = 0; half < 2 * panels; ++half)
      block.add_to(out[row] + half * 8, sums[row][half], weights.scales + half * 8, x[row]);
}

// Meanwhile asks for a block's worth of bytes at `upcoming`.
template <int64_t rows>
[[AVX2]] void tile(Rows<const std::byte> x, const __m256i* widened, const float* scales, Block block,
                   Rows<float> out, const std::byte* upcoming) {
  __m256i sums[rows][2] = {};
  const Rows<const std::byte> inputs{block.inputs(x.data), x.stride};
  for (int64_t group = 0; group < block.groups; ++group) {
    __builtin_prefetch(upcoming + group * group_bytes);
#pragma GCC unroll 2
    for (int64_t pair = 0; pair < 2; ++pair, widened += 2) {
      const __m256i low = load(widened), high = load(widened + 1);
#pragma GCC unroll 8
      for (int64_t row = 0; row < rows; ++row) {
        const __m256i input = broadcast_lane(inputs[row] + group * 8 + pair * 4);
        add_products(sums[row][0], input, low);
        add_products(sums[row][1], input, high);
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; ++row) {
    block.add_to(out[row], sums[row][0], scales, x[row]);
    block.add_to(out[row] + 8, sums[row][1], scales + 8, x[row]);
  }
}

template <class Format, int64_t rows>
void linear_few(Rows<const std::byte> x, const Panels& weights, Rows<float> out) {
  constexpr int64_t together = rows == 1 ? Format::streams : rows == 2 ? 2 : 1;
  for_each_streamed_block<together, Format::unit>(
      weights, out,
      [&]<int64_t panels>(const Panels& part, int64_t first, int64_t groups, Rows<float> totals) {
        stream<Format, rows, panels>(x, part, {first, groups}, totals);
      });
}

template <class Format>
void linear_many(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  alignas(64) __m256i widened[4 * most_block_groups];
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for_each_block<Format::unit>(weights.depth, [&](int64_t first, int64_t groups) {
      const std::byte* packed = weights.values[panel] + Format::offset_of(first);
      const float* scales = weights.scales + panel * panel_width;
      __builtin_prefetch(scales);
      Format::widen(packed, groups, widened);
      for (int64_t row = 0; row < rows; row += tile_rows) {
        // The first tile fetches the next block. The others ask for what is already there.
        const auto* upcoming =
            row == 0 ? packed + Format::offset_of(groups) : reinterpret_cast<const std::byte*>(widened);
        with_constant<tile_rows>(std::min(tile_rows, rows - row), [&]<int64_t count>() {
          tile<count>(x.from(row), widened, scales, {first, groups}, out.from(row, panel * panel_width),
                      upcoming);
        });
      }
    });
}

template <class Format>
void linear(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  if (rows > most_streamed_rows) return linear_many<Format>(x, rows, weights, out);
  with_constant<most_streamed_rows>(rows,
                                    [&]<int64_t count>() { linear_few<Format, count>(x, weights, out); });
}

}  // namespace

void linear_w8_avx2(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  linear<W8>(x, rows, weights, out);
}

void linear_w4_avx2(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  linear<W4>(x, rows, weights, out);
}

void linear_i16_avx2(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for_each_block<1>(weights.depth, [&](int64_t first, int64_t groups) {
      const std::byte* block = weights.values[panel] + first * i16_group_bytes;
      for (int64_t row = 0; row < rows; row += tile_rows) {
        // The first two tiles each fetch half of the next block.
        const std::byte* upcoming =
            row < 2 * tile_rows ? block + (2 + row / tile_rows) * groups * group_bytes : block;
        with_constant<tile_rows>(std::min(tile_rows, rows - row), [&]<int64_t count>() {
          tile<count>(x.from(row), reinterpret_cast<const __m256i*>(block),
                      weights.scales + panel * panel_width, {first, groups},
                      out.from(row, panel * panel_width), upcoming);
        });
      }
    });
}

void widen_w8_avx2(const std::byte* panel, int64_t first_group, int64_t groups, std::byte* aligned) {
  W8::widen(panel + W8::offset_of(first_group), groups, reinterpret_cast<__m256i*>(aligned));
}

void widen_w4_avx2(const std::byte* panel, int64_t first_group, int64_t groups, std::byte* aligned) {
  W4::widen(panel + W4::offset_of(first_group), groups, reinterpret_cast<__m256i*>(aligned));
}

}  // namespace sixfold::cpu

#endif
