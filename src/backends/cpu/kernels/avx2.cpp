// x86-64 with AVX2, FMA and F16C. Only functions marked AVX2 use them, so the rest of the program runs
// anywhere.

#include "backends/cpu/kernels/variants.h"

#if defined(__x86_64__)

#include <immintrin.h>

#include "backends/cpu/kernels/row_loops.h"

#define AVX2 gnu::target("avx2,fma,f16c")

namespace sixfold::cpu {
namespace {

constexpr int64_t tile_rows = 6;  // 12 sums, 2 weights, an input and a product fill the 16 registers.
constexpr int64_t group_bytes = panel_width * w8_group;
constexpr int64_t prefetch_bytes = 1536;

// A loop of row_loops.h, compiled for AVX2.
template <auto loop, class... Arguments>
[[AVX2, gnu::flatten]] auto vectorised(Arguments... arguments) -> decltype(loop(arguments...)) {
  return loop(arguments...);
}

// Calls action.operator()<count>(), for a count from 1 to `most`.
template <int64_t most, class Action>
void with_constant(int64_t count, const Action& action) {
  if (count == most) return action.template operator()<most>();
  if constexpr (most > 1) with_constant<most - 1>(count, action);
}

[[AVX2]] __m256i load(const std::byte* bytes) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
}

[[AVX2]] __m256 load_halves(const std::byte* bytes) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
}

// As a float, because that broadcast is a pure load on AMD's cores.
[[AVX2]] __m256i broadcast_pair(const std::byte* pair) {
  return _mm256_castps_si256(_mm256_broadcast_ss(reinterpret_cast<const float*>(pair)));
}

// Asks for what follows byte `at` of some panels that are read side by side. Past their end, that is the
// start of the next such panels. Two streams a thread draw a fifth more from memory than one.
template <int64_t panels>
[[gnu::always_inline]] inline void prefetch_after(const Panels& weights, int64_t at) {
  at += prefetch_bytes;
  if (at >= weights.values.stride) at += (panels - 1) * weights.values.stride;
  for (int64_t panel = 0; panel < panels; ++panel) __builtin_prefetch(weights.values[panel] + at);
}

// Shifts widen a group's weights as the pairs (0, 2) and (1, 3), with no shuffle.
[[AVX2]] __m256i even_bytes(__m256i bytes) { return _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8); }
[[AVX2]] __m256i odd_bytes(__m256i bytes) { return _mm256_srai_epi16(bytes, 8); }

// Stores each group of inputs in that order too.
[[AVX2, gnu::flatten]] void quantise_avx2(const float* x, std::byte* out, int64_t size) {
  loops::quantise(x, out, size);
  constexpr int order = _MM_SHUFFLE(3, 1, 2, 0);
  for (int64_t at = quantised_header_bytes; at < quantised_bytes(size); at += sizeof(__m256i))
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + at),
                        _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(load(out + at), order), order));
}

// In assembly because GCC would compute a tile's products first, and spill its sums to make room.
[[AVX2]] void add_products(__m256i& sums, __m256i inputs, __m256i weights) {
  __m256i products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(inputs), "x"(weights));
}

// The part of a w8 product that one set of exact sums covers.
struct Block {
  int64_t first_group;
  int64_t groups;

  const std::byte* inputs(const std::byte* row) const {
    return row + quantised_header_bytes + first_group * w8_group * sizeof(int16_t);
  }
  const std::byte* weights(const std::byte* panel) const { return panel + first_group * group_bytes; }

  [[AVX2]] void add_to(float* out, __m256i sums, const float* scales, const std::byte* row) const {
    const __m256 before = first_group == 0 ? _mm256_setzero_ps() : _mm256_loadu_ps(out);
    const __m256 scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(sums), _mm256_loadu_ps(scales));
    _mm256_storeu_ps(out, _mm256_fmadd_ps(scaled, _mm256_set1_ps(loops::scale_of(row)), before));
  }
};

// For a few rows, where memory sets the pace: widens the weights as they stream past.
template <int64_t rows, int64_t panels>
[[AVX2]] void stream_w8(Rows<const std::byte> x, const Panels& weights, Block block, Rows<float> out) {
  __m256i sums[rows][2 * panels] = {};
  for (int64_t group = 0; group < block.groups; ++group) {
    const int64_t at = (block.first_group + group) * group_bytes;
    prefetch_after<panels>(weights, at);
#pragma GCC unroll 8
    for (int64_t half = 0; half < 2 * panels; ++half) {
      const __m256i bytes = load(weights.values[half / 2] + at + half % 2 * 32);
      const __m256i even = even_bytes(bytes), odd = odd_bytes(bytes);
#pragma GCC unroll 8
      for (int64_t row = 0; row < rows; ++row) {
        add_products(sums[row][half], broadcast_pair(block.inputs(x[row]) + group * 8), even);
        add_products(sums[row][half], broadcast_pair(block.inputs(x[row]) + group * 8 + 4), odd);
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; ++row)
#pragma GCC unroll 8
    for (int64_t half = 0; half < 2 * panels; ++half)
      block.add_to(out[row] + half * 8, sums[row][half], weights.scales + half * 8, x[row]);
}

// For many rows, where arithmetic sets the pace: the weights are widened once, into the L1 cache.
[[AVX2]] void widen(const std::byte* weights, int64_t groups, __m256i* out) {
  for (int64_t group = 0; group < groups; ++group, weights += group_bytes, out += 4) {
    const __m256i low = load(weights), high = load(weights + 32);
    out[0] = even_bytes(low);
    out[1] = even_bytes(high);
    out[2] = odd_bytes(low);
    out[3] = odd_bytes(high);
  }
}

// Meanwhile asks for a block's worth of bytes at `upcoming`.
template <int64_t rows>
[[AVX2]] void tile_w8(Rows<const std::byte> x, const __m256i* widened, const float* scales, Block block,
                      Rows<float> out, const std::byte* upcoming) {
  __m256i sums[rows][2] = {};
  const Rows<const std::byte> inputs{block.inputs(x.data), x.stride};
  for (int64_t group = 0; group < block.groups; ++group) {
    __builtin_prefetch(upcoming + group * group_bytes);
#pragma GCC unroll 2
    for (int64_t pair = 0; pair < 2; ++pair, widened += 2) {
      const __m256i low = widened[0], high = widened[1];
#pragma GCC unroll 8
      for (int64_t row = 0; row < rows; ++row) {
        const __m256i input = broadcast_pair(inputs[row] + group * 8 + pair * 4);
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

template <class Action>
void for_each_block(int64_t depth, const Action& action) {
  const int64_t groups = divide_up(depth, w8_group), size = block_groups(groups);
  for (int64_t first = 0; first < groups; first += size) action(Block{first, std::min(size, groups - first)});
}

template <int64_t rows>
void linear_w8_few(Rows<const std::byte> x, const Panels& weights, Rows<float> out) {
  constexpr int64_t together = rows <= 2 ? 2 : 1;
  for (int64_t panel = 0; panel < weights.count; panel += together) {
    const Panels part = weights.part(panel, together);
    for (int64_t i = 0; i < part.count; ++i) __builtin_prefetch(part.scales + i * panel_width);
    with_constant<together>(part.count, [&]<int64_t panels>() {
      for_each_block(weights.depth, [&](Block block) {
        stream_w8<rows, panels>(x, part, block, out.from(0, panel * panel_width));
      });
    });
  }
}

void linear_w8_many(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  alignas(64) __m256i widened[4 * most_block_groups];
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for_each_block(weights.depth, [&](Block block) {
      const std::byte* packed = block.weights(weights.values[panel]);
      const float* scales = weights.scales + panel * panel_width;
      __builtin_prefetch(scales);
      widen(packed, block.groups, widened);
      for (int64_t row = 0; row < rows; row += tile_rows) {
        // The first tile fetches the next block. The others ask for what is already there.
        const auto* upcoming =
            row == 0 ? packed + block.groups * group_bytes : reinterpret_cast<const std::byte*>(widened);
        with_constant<tile_rows>(std::min(tile_rows, rows - row), [&]<int64_t count>() {
          tile_w8<count>(x.from(row), widened, scales, block, out.from(row, panel * panel_width), upcoming);
        });
      }
    });
}

void linear_w8_avx2(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  if (rows > 3) return linear_w8_many(x, rows, weights, out);
  with_constant<3>(rows, [&]<int64_t count>() { linear_w8_few<count>(x, weights, out); });
}

template <int64_t rows, int64_t panels>
[[AVX2]] void tile_f16(Rows<const float> x, const Panels& weights, Rows<float> out, bool resume) {
  __m256 sums[rows][2 * panels];
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; ++row)
#pragma GCC unroll 8
    for (int64_t half = 0; half < 2 * panels; ++half)
      sums[row][half] = resume ? _mm256_loadu_ps(out[row] + half * 8) : _mm256_setzero_ps();
  // The weights that are in registers at a time. Two panels leave room for all the inputs and one of them.
  constexpr int64_t held = 2 / panels;
  for (int64_t i = 0; i < weights.depth; ++i) {
    if constexpr (panels > 1) prefetch_after<panels>(weights, i * 32);
#pragma GCC unroll 8
    for (int64_t first = 0; first < 2 * panels; first += held)
#pragma GCC unroll 8
      for (int64_t row = 0; row < rows; ++row)
#pragma GCC unroll 8
        for (int64_t half = first; half < first + held; ++half) {
          const __m256 weight = load_halves(weights.values[half / 2] + i * 32 + half % 2 * 16);
          sums[row][half] = _mm256_fmadd_ps(_mm256_set1_ps(x[row][i]), weight, sums[row][half]);
        }
  }
#pragma GCC unroll 8
  for (int64_t row = 0; row < rows; ++row)
#pragma GCC unroll 8
    for (int64_t half = 0; half < 2 * panels; ++half) _mm256_storeu_ps(out[row] + half * 8, sums[row][half]);
}

void linear_f16_avx2(Rows<const float> x, int64_t rows, const Panels& weights, Rows<float> out, bool resume) {
  int64_t panel = 0;
  // A few rows need a second panel, to hide the latency both of memory and of a multiply-add.
  for (; rows <= 3 && panel + 2 <= weights.count; panel += 2)
    with_constant<3>(rows, [&]<int64_t count>() {
      tile_f16<count, 2>(x, weights.part(panel, 2), out.from(0, panel * panel_width), resume);
    });
  for (; panel < weights.count; ++panel)
    for (int64_t row = 0; row < rows; row += tile_rows)
      with_constant<tile_rows>(std::min(tile_rows, rows - row), [&]<int64_t count>() {
        tile_f16<count, 1>(x.from(row), weights.part(panel, 1), out.from(row, panel * panel_width), resume);
      });
}

}  // namespace

std::optional<Kernels> avx2_kernels() {
  // Every processor with these two has F16C, which Clang before 19 cannot ask about.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return std::nullopt;
  return Kernels{.name = "avx2",
                 .quantise = quantise_avx2,
                 .linear_w8 = linear_w8_avx2,
                 .linear_f16 = linear_f16_avx2,
                 .add = vectorised<loops::add>,
                 .subtract = vectorised<loops::subtract>,
                 .multiply = vectorised<loops::multiply>,
                 .multiply_add = vectorised<loops::multiply_add>,
                 .rope = vectorised<loops::rope>,
                 .sigmoid = vectorised<loops::sigmoid>,
                 .silu = vectorised<loops::silu>,
                 .rms_norm = vectorised<loops::rms_norm>,
                 .exponentiate = vectorised<loops::exponentiate>};
}

}  // namespace sixfold::cpu

#else

std::optional<sixfold::cpu::Kernels> sixfold::cpu::avx2_kernels() { return std::nullopt; }

#endif
