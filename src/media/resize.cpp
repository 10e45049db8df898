#include "media/resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace sixfold {
namespace {

constexpr int fraction_bits = 22;  // Of the weights for bytes.

double sinc(double x) { return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi); }

double radius_of(Filter filter) { return filter == Filter::lanczos ? 3 : filter == Filter::bicubic ? 2 : 1; }

double response(Filter filter, double x) {
  x = std::fabs(x);
  if (x >= radius_of(filter)) return 0;
  if (filter == Filter::lanczos) return sinc(x) * sinc(x / 3);
  if (filter == Filter::bilinear) return 1 - x;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;  // Keys, 1981.
}

// What one result takes from the inputs along an axis.
template <class Weight>
struct Taps {
  int64_t first = 0;
  std::vector<Weight> weights;
};

template <class Weight>
std::vector<Taps<Weight>> find_taps(int64_t from, int64_t to, Filter filter) {
  const double step = static_cast<double>(from) / static_cast<double>(to), spread = std::max(step, 1.0);
  const double radius = radius_of(filter) * spread;
  std::vector<Taps<Weight>> all(to);
  for (int64_t index = 0; index < to; ++index) {
    const double centre = (static_cast<double>(index) + 0.5) * step;
    const auto nearest = [&](double place) { return std::clamp<int64_t>(std::llround(place), 0, from); };
    std::vector<double> exact;
    all[index].first = nearest(centre - radius);
    for (int64_t input = all[index].first; input < nearest(centre + radius); ++input)
      exact.push_back(response(filter, (static_cast<double>(input) - centre + 0.5) * (1 / spread)));
    const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
    for (const double weight : exact)
      all[index].weights.push_back(static_cast<Weight>(
          std::is_integral_v<Weight> ? std::round(std::ldexp(weight / total, fraction_bits))
                                     : weight / total));
  }
  return all;
}

uint8_t finish(int32_t sum) {
  return static_cast<uint8_t>(std::clamp((sum + (1 << (fraction_bits - 1))) >> fraction_bits, 0, 255));
}
float finish(float sum) { return sum; }

// Along the middle axis of [blocks, from, width]. Given a constant width, the sums stay in registers.
template <class Weight, int64_t constant_width = 0, class Value>
std::vector<Value> resample(std::span<const Value> in, int64_t blocks, int64_t from, int64_t to,
                            Filter filter) {
  if (from == to) return {in.begin(), in.end()};
  const int64_t width = constant_width > 0 ? constant_width : std::ssize(in) / blocks / from;
  const std::vector<Taps<Weight>> taps = find_taps<Weight>(from, to, filter);
  std::vector<Value> result(blocks * to * width);
  std::vector<Weight> wide(width);
  Weight narrow[std::max<int64_t>(constant_width, 1)];
  Weight* const sums = constant_width > 0 ? narrow : wide.data();
  Value* out = result.data();
  for (int64_t block = 0; block < blocks; ++block)
    for (const auto& [first, weights] : taps) {
      std::fill_n(sums, width, Weight{0});
      const Value* values = &in[(block * from + first) * width];
      for (const Weight weight : weights) {
        for (int64_t i = 0; i < width; ++i) sums[i] += weight * values[i];
        values += width;
      }
      out = std::transform(sums, sums + width, out, [](Weight sum) { return finish(sum); });
    }
  return result;
}

}  // namespace

Picture resize(const Picture& picture, Extent size, Filter filter) {
  const auto across = [&](const Picture& in) {
    return Picture{{size.width, in.size.height},
                   resample<int32_t, Picture::channels>(std::span(in.pixels), in.size.height, in.size.width,
                                                        size.width, filter)};
  };
  const auto down = [&](const Picture& in) {
    return Picture{{in.size.width, size.height},
                   resample<int32_t>(std::span(in.pixels), 1, in.size.height, size.height, filter)};
  };
  // Widening a very tall picture first could take gigabytes.
  const bool is_tall = picture.size.height > 100 * picture.size.width && size.height < picture.size.height;
  return is_tall ? across(down(picture)) : down(across(picture));
}

std::vector<float> resize(std::span<const float> cells, Extent from, Extent to, Filter filter) {
  const std::vector<float> across = resample<float>(cells, from.height, from.width, to.width, filter);
  return resample<float>(std::span(across), 1, from.height, to.height, filter);
}

}  // namespace sixfold
