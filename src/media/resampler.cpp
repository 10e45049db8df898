#include "media/resampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "media/lanes.h"

namespace sixfold {
namespace {

// A sinc under Kaiser's window. By his formulas, these give 90 dB over a transition from 0.9 to 1 of the
// lower Nyquist frequency.
constexpr double cutoff = 0.95, beta = 9.1;
constexpr int64_t half_width = 60;  // In periods of the lower rate.

// Where a ratio has more phases than this in a period of the lower rate, an output blends the two nearest.
// That is wrong by at most (pi / 512)^2 / 8, or -106 dB.
constexpr int64_t most_phases = 512;

constexpr int64_t tap_multiple = 4 * lane_count;

double bessel_i0(double x) {
  double sum = 1, term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

// Not to scale.
double kernel(double periods) {
  const double place = periods / half_width, angle = std::numbers::pi * cutoff * periods;
  if (std::abs(place) >= 1) return 0;
  return (angle == 0 ? 1 : std::sin(angle) / angle) * bessel_i0(beta * std::sqrt(1 - place * place));
}

float dot(const float* x, const float* y, int64_t count) {
  const auto product = [&](int64_t at) { return load_lanes(x + at) * load_lanes(y + at); };
  Lanes a{}, b{}, c{}, d{};
  for (int64_t i = 0; i < count; i += tap_multiple) {
    a += product(i);
    b += product(i + lane_count);
    c += product(i + 2 * lane_count);
    d += product(i + 3 * lane_count);
  }
  const Lanes sum = (a + b) + (c + d);
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

}  // namespace

Resampler::Resampler(int from_hz, int to_hz) {
  for (const int rate : {from_hz, to_hz})
    if (rate < lowest_sample_rate || rate > highest_sample_rate)
      throw Error(
          Code::invalid_argument,
          {.cause = cat("cannot resample from ", from_hz, " Hz to ", to_hz, " Hz"),
           .remedy = cat("give rates from ", lowest_sample_rate, " to ", highest_sample_rate, " Hz")});
  if (from_hz == to_hz) return;
  step_ = from_hz / std::gcd(from_hz, to_hz);
  unit_ = to_hz / std::gcd(from_hz, to_hz);
  const double period = std::max(1.0, static_cast<double>(from_hz) / to_hz);  // Of the lower rate, in inputs.
  taps_ = static_cast<int64_t>(std::ceil(2 * half_width * period / tap_multiple)) * tap_multiple;
  phases_ = std::min(unit_, static_cast<int64_t>(std::ceil(most_phases / period)));
  const int64_t centre = taps_ / 2 - 1;
  std::vector<double> filter(taps_);
  for (int64_t phase = 0; phase <= phases_; ++phase) {
    for (int64_t tap = 0; tap < taps_; ++tap)
      filter[tap] = kernel((tap - centre - static_cast<double>(phase) / phases_) / period);
    const double gain = std::accumulate(filter.begin(), filter.end(), 0.0);
    for (const double weight : filter) filters_.push_back(static_cast<float>(weight / gain));
  }
  restart();
}

void Resampler::restart() {
  pending_.assign(taps_ / 2 - 1, 0.0F);
  fraction_ = 0;
}

void Resampler::emit(std::vector<float>& out) {
  const int64_t whole_step = step_ / unit_, part_step = step_ % unit_;
  int64_t first = 0;
  while (first + taps_ <= std::ssize(pending_)) {
    const auto filtered = [&](int64_t phase) {
      return dot(&pending_[first], &filters_[phase * taps_], taps_);
    };
    if (phases_ == unit_) {
      out.push_back(filtered(fraction_));
    } else {
      const int64_t phase = fraction_ * phases_ / unit_;
      const float share = static_cast<float>(fraction_ * phases_ % unit_) / unit_;
      out.push_back((1 - share) * filtered(phase) + share * filtered(phase + 1));
    }
    first += whole_step;
    fraction_ += part_step;
    if (fraction_ >= unit_) {
      fraction_ -= unit_;
      ++first;
    }
  }
  pending_.erase(pending_.begin(), pending_.begin() + first);
}

void Resampler::push(std::span<const float> samples, std::vector<float>& out) {
  if (step_ == unit_) {
    out.insert(out.end(), samples.begin(), samples.end());
    return;
  }
  while (!samples.empty()) {
    const auto piece = samples.first(std::min<size_t>(samples.size(), 1 << 14));
    pending_.insert(pending_.end(), piece.begin(), piece.end());
    emit(out);
    samples = samples.subspan(piece.size());
  }
}

void Resampler::finish(std::vector<float>& out) {
  if (step_ == unit_) return;
  pending_.resize(pending_.size() + taps_ / 2);
  emit(out);
  restart();
}

}  // namespace sixfold
