#include "media/mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace sixfold {
namespace {

constexpr double top_hz = 8000;  // Transformers' filters end here at any sample rate.
constexpr float least_power = 1e-10F, log_range = 8;

// Slaney's scale is linear up to 15 mels at 1 kHz, and then takes 27 mels for each factor of 6.4.
double hz_of(double mel) { return mel < 15 ? mel * 1000 / 15 : 1000 * std::pow(6.4, (mel - 15) / 27); }
double top_mel() { return 15 + 27 * std::log(top_hz / 1000) / std::log(6.4); }

float log_of(float power) { return std::log(std::max(least_power, power)) * std::numbers::log10e_v<float>; }

MelSettings checked(const MelSettings& s) {
  const auto is_within = [](int64_t value, int64_t highest) { return value >= 1 && value <= highest; };
  if (s.sample_rate > 0 && is_within(s.bins, 1024) && is_within(s.fft_size, 8192) && s.fft_size % 2 == 0 &&
      is_within(s.hop, 8192) && is_within(s.frames, 1'000'000) && s.frames * s.hop > s.fft_size / 2)
    return s;
  throw Error(Code::unsupported,
              {.cause = cat("cannot compute ", s.frames, " frames of ", s.bins, " mel bins at ",
                            s.sample_rate, " Hz, with an FFT of ", s.fft_size, " and a hop of ", s.hop),
               .remedy = "check the model's preprocessor_config.json; the FFT's size must be even"});
}

}  // namespace

LogMel::LogMel(const MelSettings& settings)
    : settings_(checked(settings)), spectrum_(settings.fft_size), frames_(settings.fft_size) {
  const int64_t size = settings.fft_size;
  for (int64_t i = 0; i < size; ++i)
    window_.push_back(static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / size)));
  const auto corner = [&](int64_t index) { return hz_of(top_mel() * index / (settings.bins + 1)); };
  for (int64_t bin = 0; bin < settings.bins; ++bin) {
    const double low = corner(bin), peak = corner(bin + 1), high = corner(bin + 2);
    Filter& filter = filters_.emplace_back();
    for (int64_t k = 0; k <= size / 2; ++k) {
      const double hz = static_cast<double>(k) * settings.sample_rate / size;
      const double height = std::min((hz - low) / (peak - low), (high - hz) / (high - peak));
      if (height <= 0) continue;
      if (filter.weights.empty()) filter.first = k;
      filter.weights.push_back(static_cast<float>(height * 2 / (high - low)));  // Each has an area of one.
    }
  }
}

// A frame is centred on its hop's first sample, and each lane takes one.
void LogMel::load_frames(std::span<const float> samples, int64_t first) {
  const int64_t size = settings_.fft_size, hop = settings_.hop, start = first * hop - size / 2;
  if (start >= 0 && start + (lane_count - 1) * hop + size <= std::ssize(samples)) {
    const float* at = &samples[start];
    for (int64_t i = 0; i < size; ++i)
      frames_[i] = Lanes{at[i], at[i + hop], at[i + 2 * hop], at[i + 3 * hop]} * window_[i];
    return;
  }
  const int64_t last = settings_.frames * hop - 1;
  for (int64_t i = 0; i < size; ++i)
    for (int64_t lane = 0; lane < lane_count; ++lane) {
      const int64_t reflected = last - std::abs(last - std::abs(start + lane * hop + i));
      frames_[i][lane] =
          reflected >= 0 && reflected < std::ssize(samples) ? samples[reflected] * window_[i] : 0;
    }
}

void LogMel::compute(std::span<const float> samples, std::span<float> features) {
  const auto [sample_rate, bins, size, hop, frames] = settings_;
  ensure(std::ssize(samples) <= frames * hop, "too many samples for a window of mel features");
  ensure(std::ssize(features) == frames * bins, "mel features have the wrong size");
  // Later frames see only padding.
  const int64_t sounding = std::min(frames, (std::ssize(samples) + size / 2) / hop + 1);
  float highest = log_of(0);
  for (int64_t first = 0; first < sounding; first += lane_count) {
    load_frames(samples, first);
    const std::span<const Lanes> power = spectrum_.compute(frames_);
    for (int64_t bin = 0; bin < bins; ++bin) {
      const Filter& filter = filters_[bin];
      Lanes sum{};
      for (int64_t k = 0; k < std::ssize(filter.weights); ++k)
        sum += power[filter.first + k] * filter.weights[k];
      for (int64_t lane = 0; lane < std::min(lane_count, sounding - first); ++lane) {
        const float level = log_of(sum[lane]);
        features[(first + lane) * bins + bin] = level;
        highest = std::max(highest, level);
      }
    }
  }
  const auto scaled = [&](float level) { return (std::max(level, highest - log_range) + 4) / 4; };
  for (float& feature : features.first(sounding * bins)) feature = scaled(feature);
  std::ranges::fill(features.subspan(sounding * bins), scaled(log_of(0)));
}

}  // namespace sixfold
