#include "media/fft.h"

#include <array>
#include <numbers>

#include "base/error.h"

namespace sixfold {
namespace {

using Root = std::complex<float>;
template <size_t count>
using Points = std::array<ComplexLanes, count>;

ComplexLanes operator+(ComplexLanes a, ComplexLanes b) { return {a.real + b.real, a.imag + b.imag}; }
ComplexLanes operator-(ComplexLanes a, ComplexLanes b) { return {a.real - b.real, a.imag - b.imag}; }
ComplexLanes operator*(ComplexLanes a, float b) { return {a.real * b, a.imag * b}; }
ComplexLanes operator*(ComplexLanes a, Root b) {
  return {a.real * b.real() - a.imag * b.imag(), a.real * b.imag() + a.imag * b.real()};
}
ComplexLanes over_i(ComplexLanes a) { return {a.imag, -a.real}; }

Points<2> transform(const Points<2>& x) { return {x[0] + x[1], x[0] - x[1]}; }

Points<4> transform(const Points<4>& x) {
  const ComplexLanes a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = over_i(x[1] - x[3]);
  return {a + c, b + d, a - c, b - d};
}

Points<5> transform(const Points<5>& x) {
  // Of one and two fifths of a turn.
  constexpr float cos1 = 0.309016994F, cos2 = -0.809016994F, sin1 = 0.951056516F, sin2 = 0.587785252F;
  const ComplexLanes sum1 = x[1] + x[4], sum2 = x[2] + x[3], gap1 = x[1] - x[4], gap2 = x[2] - x[3];
  const ComplexLanes even1 = x[0] + sum1 * cos1 + sum2 * cos2, odd1 = over_i(gap1 * sin1 + gap2 * sin2);
  const ComplexLanes even2 = x[0] + sum1 * cos2 + sum2 * cos1, odd2 = over_i(gap1 * sin2 - gap2 * sin1);
  return {x[0] + sum1 + sum2, even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1};
}

// A pass of Stockham's algorithm. It splits each of `count` interleaved transforms of `length` points.
struct Pass {
  const ComplexLanes* in;
  ComplexLanes* out;
  int64_t length;
  int64_t count;
  std::span<const Root> roots;  // 2 * length * count of them.

  template <int64_t radix>
  int64_t split() const {
    const int64_t part = length / radix;
    for (int64_t p = 0; p < part; ++p)
      for (int64_t q = 0; q < count; ++q) {
        Points<radix> points;
        for (int64_t j = 0; j < radix; ++j) points[j] = in[(p + j * part) * count + q];
        points = transform(points);
        out[radix * p * count + q] = points[0];
        for (int64_t k = 1; k < radix; ++k)
          out[(radix * p + k) * count + q] = points[k] * roots[2 * count * p * k];
      }
    return radix;
  }

  // Transforms each by the definition.
  int64_t finish() const {
    for (int64_t k = 0; k < length; ++k)
      for (int64_t q = 0; q < count; ++q) {
        ComplexLanes sum{};
        for (int64_t j = 0; j < length; ++j)
          sum = sum + in[j * count + q] * roots[2 * count * (j * k % length)];
        out[k * count + q] = sum;
      }
    return length;
  }

  // Returns the number of parts.
  int64_t run() const {
    if (length % 4 == 0) return split<4>();
    if (length % 2 == 0) return split<2>();
    return length % 5 == 0 ? split<5>() : finish();
  }
};

}  // namespace

PowerSpectrum::PowerSpectrum(int64_t size) : values_(size / 2), spare_(size / 2), power_(size / 2 + 1) {
  ensure(size > 0 && size % 2 == 0, "a spectrum needs an even size");
  for (int64_t k = 0; k < size; ++k) roots_.emplace_back(std::polar(1.0, -2 * std::numbers::pi * k / size));
}

// The even and odd samples go through one complex transform of half the size, and symmetry parts them again.
std::span<const Lanes> PowerSpectrum::compute(std::span<const Lanes> signal) {
  ensure(signal.size() == roots_.size(), "a signal has another size than its spectrum");
  const int64_t half = std::ssize(values_);
  for (int64_t i = 0; i < half; ++i) values_[i] = {signal[2 * i], signal[2 * i + 1]};
  for (int64_t count = 1; count < half; values_.swap(spare_))
    count *= Pass{values_.data(), spare_.data(), half / count, count, roots_}.run();
  for (int64_t k = 0; k <= half / 2; ++k) {
    const ComplexLanes value = values_[k], opposite = values_[k == 0 ? 0 : half - k];
    const ComplexLanes mirrored{opposite.real, -opposite.imag};
    const ComplexLanes even = value + mirrored, odd = over_i(value - mirrored) * roots_[k];
    const auto power_of = [](ComplexLanes twice) {
      return (twice.real * twice.real + twice.imag * twice.imag) / 4;
    };
    power_[k] = power_of(even + odd);
    power_[half - k] = power_of(even - odd);
  }
  return power_;
}

}  // namespace sixfold
