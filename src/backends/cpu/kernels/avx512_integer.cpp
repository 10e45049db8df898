// The integer linears of the AVX-512 variants. All give the exact sums that AVX2's do.

#if defined(__x86_64__)

#include "backends/cpu/kernels/avx512.h"
#include "backends/cpu/kernels/row_loops.h"

namespace sixfold::cpu {
namespace {

[[AVX512]] __m512i broadcast_lane(const void* lane) {
  int32_t bits = 0;
  std::memcpy(&bits, lane, sizeof bits);
  return _mm512_set1_epi32(bits);
}

// In assembly, for the reason that avx2_integer.cpp gives.
template <bool vnni>
[[AVX512]] void add_products(__m512i& sums, __m512i inputs, __m512i weights) {
  if constexpr (vnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
  } else {
    __m512i products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(inputs), "v"(weights));
  }
}

[[AVX512]] void add_byte_products(__m512i& sums, __m512i unsigned_bytes, __m512i signed_bytes) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
}

// Some groups of some panels.
struct Block {
  Rows<const std::byte> weights;
  const float* scales;
  int64_t first_group;
  int64_t groups;

  const std::byte* inputs(const std::byte* row) const { return row + inputs_offset(first_group); }

  template <int64_t rows, int64_t panels>
  [[AVX512, gnu::always_inline]] void add_to(Rows<float> out, const __m512i (&sums)[rows][panels],
                                             Rows<const std::byte> x) const {
#pragma GCC unroll 24
    for (int64_t i = 0; i < rows * panels; ++i) {
      const int64_t row = i / panels, panel = i % panels;
      float* total = out[row] + panel * panel_width;
      const __m512 before = first_group == 0 ? _mm512_setzero_ps() : _mm512_loadu_ps(total);
      const __m512 scaled = _mm512_mul_ps(_mm512_maskz_cvtepi32_ps(all_lanes, sums[row][panel]),
                                          _mm512_loadu_ps(scales + panel * panel_width));
      _mm512_storeu_ps(total, _mm512_fmadd_ps(scaled, _mm512_set1_ps(loops::scale_of(x[row])), before));
    }
  }
};

// With VNNI, `stream` runs a few rows on the weights as they are stored.
struct W8 {
  static constexpr int64_t unit = 1;
  static constexpr int64_t streams = 4;  // For one row.
  static constexpr Widen widen = widen_w8_avx2;
  static constexpr Kernels::IntegerLinear without_vnni = linear_w8_avx2;
  static Rows<const std::byte> streamed_inputs(Rows<const std::byte> x, int64_t /*depth*/) { return x; }

  template <int64_t rows, int64_t panels>
  [[AVX512]] static void stream(Rows<const std::byte> x, const Block& block, __m512i (&sums)[rows][panels]) {
    for (int64_t group = 0; group < block.groups; ++group) {
      const int64_t at = (block.first_group + group) * group_bytes;
      prefetch_after<panels>(block.weights, at);
#pragma GCC unroll 4
      for (int64_t panel = 0; panel < panels; ++panel) {
        const __m512i bytes = _mm512_loadu_si512(block.weights[panel] + at);
        const __m512i even = _mm512_srai_epi16(_mm512_slli_epi16(bytes, 8), 8),
                      odd = _mm512_srai_epi16(bytes, 8);
#pragma GCC unroll 4
        for (int64_t row = 0; row < rows; ++row) {
          add_products<true>(sums[row][panel], broadcast_lane(block.inputs(x[row]) + group * 8), even);
          add_products<true>(sums[row][panel], broadcast_lane(block.inputs(x[row]) + group * 8 + 4), odd);
        }
      }
    }
  }
};

struct W4 {
  static constexpr int64_t unit = W4Run::groups;
  static constexpr int64_t streams = 2;
  static constexpr int64_t run_bytes = sizeof(W4Run);
  static constexpr Widen widen = widen_w4_avx2;
  static constexpr Kernels::IntegerLinear without_vnni = linear_w4_avx2;
  static Rows<const std::byte> streamed_inputs(Rows<const std::byte> x, int64_t depth) {
    return x.from(0, split_offset(depth));
  }

  // Before its multipliers.
  [[AVX512]] static __m512i sum_of(const W4Run& run, const SplitInputs& inputs) {
    __m512i low = _mm512_madd_epi16(broadcast_lane(inputs.low_start), _mm512_set1_epi16(1));
    __m512i high = _mm512_madd_epi16(broadcast_lane(inputs.high_start), _mm512_set1_epi16(1));
#pragma GCC unroll 8
    for (int64_t group = 0; group < unit; ++group) {
      const __m512i pairs = _mm512_loadu_si512(run.pairs[group / 2]);
      const __m512i nibbles =
          _mm512_and_si512(group % 2 == 0 ? pairs : _mm512_srli_epi16(pairs, 4), _mm512_set1_epi8(0xF));
      add_byte_products(low, broadcast_lane(inputs.low[group]), nibbles);
      add_byte_products(high, nibbles, broadcast_lane(inputs.high[group]));
    }
    return _mm512_add_epi32(low, _mm512_maskz_slli_epi32(all_lanes, high, 8));
  }

  template <int64_t rows, int64_t panels>
  [[AVX512]] static void stream(Rows<const std::byte> x, const Block& block, __m512i (&sums)[rows][panels]) {
    for (int64_t index = block.first_group / unit; index < (block.first_group + block.groups) / unit;
         ++index) {
#pragma GCC unroll 8
      for (int64_t line = 0; line < run_bytes; line += 64)
        prefetch_after<panels>(block.weights, index * run_bytes + line + prefetch_bytes);
#pragma GCC unroll 12
      for (int64_t i = 0; i < rows * panels; ++i) {
        const int64_t row = i % rows, panel = i / rows;
        const W4Run& run = reinterpret_cast<const W4Run*>(block.weights[panel])[index];
        const __m512i multipliers = _mm512_maskz_cvtepu8_epi32(
            all_lanes, _mm_loadu_si128(reinterpret_cast<const __m128i*>(run.multipliers)));
        const __m512i sum = sum_of(run, reinterpret_cast<const SplitInputs*>(x[row])[index]);
        sums[row][panel] = _mm512_add_epi32(sums[row][panel], _mm512_mullo_epi32(sum, multipliers));
      }
    }
  }
};

template <class Format, int64_t rows, int64_t panels>
[[AVX512, gnu::flatten]] void stream(Rows<const std::byte> x, int64_t depth, const Block& block,
                                     Rows<float> out) {
  __m512i sums[rows][panels] = {};
  Format::stream(Format::streamed_inputs(x, depth), block, sums);
  block.add_to(out, sums, x);
}

template <class Format, int64_t rows>
void linear_few(Rows<const std::byte> x, const Panels& weights, Rows<float> out) {
  constexpr int64_t together = rows == 1 ? Format::streams : 2;
  for_each_streamed_block<together, Format::unit>(
      weights, out,
      [&]<int64_t panels>(const Panels& part, int64_t first, int64_t groups, Rows<float> totals) {
        stream<Format, rows, panels>(x, weights.depth, {part.values, part.scales, first, groups}, totals);
      });
}

// On 16-bit weights. Meanwhile asks for a line at `upcoming` for each pair of inputs.
template <bool vnni, int64_t rows, int64_t panels>
[[AVX512]] void tile(Rows<const std::byte> x, const Block& block, Rows<float> out,
                     const std::byte* upcoming) {
  __m512i sums[rows][panels];
#pragma GCC unroll 24
  for (int64_t i = 0; i < rows * panels; ++i) sums[i / panels][i % panels] = _mm512_setzero_si512();
  const int64_t stride = x.stride;
  const std::byte* inputs = block.inputs(x.data);
  const std::byte* weights = block.weights.data;
  for (const std::byte* end = weights + block.groups * i16_group_bytes; weights < end;
       weights += 64, inputs += 4, upcoming += 64) {
    __builtin_prefetch(upcoming, 0, 2);
    __m512i held[panels];
#pragma GCC unroll 2
    for (int64_t panel = 0; panel < panels; ++panel)
      held[panel] = _mm512_loadu_si512(weights + panel * block.weights.stride);
    const std::byte* three = inputs;  // With a pointer for each row, GCC would run out of general registers.
#pragma GCC unroll 12
    for (int64_t row = 0; row < rows; ++row) {
      if (row > 0 && row % 3 == 0) asm("add %1, %0" : "+r"(three) : "r"(3 * stride) : "cc");
      const __m512i input = broadcast_lane(three + row % 3 * stride);
#pragma GCC unroll 2
      for (int64_t panel = 0; panel < panels; ++panel)
        add_products<vnni>(sums[row][panel], input, held[panel]);
    }
  }
  block.add_to(out, sums, x);
}

// With no `widen`, the weights are i16 already.
template <bool vnni, int64_t unit>
void linear_many(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out, Widen widen) {
  alignas(64) std::byte widened[wide_panels][most_block_groups * i16_group_bytes];
  for (int64_t panel = 0; panel < weights.count; panel += wide_panels) {
    const Panels part = weights.part(panel, wide_panels);
    // The tiles ask for the next panels in turn, a little each.
    int64_t asked = 0;
    for_each_block<unit>(weights.depth, [&](int64_t first, int64_t groups) {
      Block block{{widened[0], sizeof widened[0]}, part.scales, first, groups};
      if (widen == nullptr) block.weights = part.values.from(0, first * i16_group_bytes);
      for (int64_t i = 0; i < part.count && widen != nullptr; ++i)
        widen(part.values[i], first, groups, widened[i]);
      for_each_wide_tile(rows, part.count, [&]<int64_t count, int64_t panels>(int64_t row) {
        const bool has_asked = asked >= wide_panels * part.values.stride;
        tile<vnni, count, panels>(x.from(row), block, out.from(row, panel * panel_width),
                                  has_asked ? block.weights.data : part.values[wide_panels] + asked);
        asked += groups * i16_group_bytes;
      });
    });
  }
}

template <bool vnni, class Format>
void linear(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  if (rows > most_streamed_rows) return linear_many<vnni, Format::unit>(x, rows, weights, out, Format::widen);
  if (!vnni) return Format::without_vnni(x, rows, weights, out);
  with_constant<most_streamed_rows>(rows,
                                    [&]<int64_t count>() { linear_few<Format, count>(x, weights, out); });
}

}  // namespace

template <bool vnni>
void use_avx512_integer_linears(Kernels& kernels) {
  kernels.linear_w8 = linear<vnni, W8>;
  kernels.linear_w4 = linear<vnni, W4>;
  kernels.linear_i16 = [](Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
    linear_many<vnni, 1>(x, rows, weights, out, nullptr);
  };
}

template void use_avx512_integer_linears<false>(Kernels&);
template void use_avx512_integer_linears<true>(Kernels&);

}  // namespace sixfold::cpu

#endif
