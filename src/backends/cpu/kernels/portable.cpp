// Plain C++, for any processor.

#include "backends/cpu/kernels/row_loops.h"
#include "backends/cpu/kernels/variants.h"
#include "base/dtype.h"

namespace sixfold::cpu {
namespace {

std::array<int32_t, panel_width> sum_block(const int16_t* x, const int8_t* weights, int64_t groups) {
  std::array<int32_t, panel_width> sums{};
  for (int64_t group = 0; group < groups; ++group, x += w8_group, weights += panel_width * w8_group)
#pragma GCC unroll 1
    for (int64_t channel = 0; channel < panel_width; ++channel)
      for (int64_t i = 0; i < w8_group; ++i) sums[channel] += x[i] * weights[channel * w8_group + i];
  return sums;
}

void linear_w8_portable(Rows<const std::byte> x, int64_t rows, const Panels& weights, Rows<float> out) {
  const int64_t groups = divide_up(weights.depth, w8_group), block = block_groups(groups);
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for (int64_t row = 0; row < rows; ++row) {
      const auto* inputs = reinterpret_cast<const int16_t*>(x[row] + quantised_header_bytes);
      const auto* values = reinterpret_cast<const int8_t*>(weights.values[panel]);
      const float* scales = weights.scales + panel * panel_width;
      std::array<float, panel_width> totals{};
      for (int64_t first = 0; first < groups; first += block) {
        const auto sums = sum_block(inputs + first * w8_group, values + first * w8_group * panel_width,
                                    std::min(block, groups - first));
        for (int64_t channel = 0; channel < panel_width; ++channel)
          totals[channel] += static_cast<float>(sums[channel]) * scales[channel] * loops::scale_of(x[row]);
      }
      std::ranges::copy(totals, out[row] + panel * panel_width);
    }
}

void accumulate(const float* x, const float* weights, int64_t depth, float* __restrict sums) {
  for (int64_t i = 0; i < depth; ++i)
#pragma GCC unroll 1
    for (int64_t channel = 0; channel < panel_width; ++channel)
      sums[channel] += x[i] * weights[i * panel_width + channel];
}

void linear_f16_portable(Rows<const float> x, int64_t rows, const Panels& weights, Rows<float> out,
                         bool resume) {
  constexpr int64_t block = 128;  // Inputs whose weights are widened at a time.
  std::array<float, block * panel_width> widened;
  if (!resume)
    for (int64_t row = 0; row < rows; ++row) std::fill_n(out[row], weights.count * panel_width, 0.0F);
  for (int64_t panel = 0; panel < weights.count; ++panel)
    for (int64_t first = 0; first < weights.depth; first += block) {
      const int64_t depth = std::min(block, weights.depth - first);
      to_float(DType::f16, weights.values[panel] + first * panel_width * sizeof(Half),
               std::span(widened).first(depth * panel_width));
      for (int64_t row = 0; row < rows; ++row)
        accumulate(x[row] + first, widened.data(), depth, out[row] + panel * panel_width);
    }
}

}  // namespace

std::optional<Kernels> portable_kernels() {
  return Kernels{.name = "portable",
                 .quantise = loops::quantise,
                 .linear_w8 = linear_w8_portable,
                 .linear_f16 = linear_f16_portable,
                 .add = loops::add,
                 .subtract = loops::subtract,
                 .multiply = loops::multiply,
                 .multiply_add = loops::multiply_add,
                 .rope = loops::rope,
                 .sigmoid = loops::sigmoid,
                 .silu = loops::silu,
                 .rms_norm = loops::rms_norm,
                 .exponentiate = loops::exponentiate};
}

}  // namespace sixfold::cpu
