#include "media/loudness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>

namespace sixfold {
namespace {

constexpr double least_power = 1e-8;  // -80 dB
constexpr int64_t usual_reach = 7;    // 300 ms in all: longer than the gap that a consonant leaves in a word.

double mean_around(std::span<const double> powers, int64_t frame, int64_t reach) {
  double sum = 0, weights = 0;
  for (int64_t other = std::max<int64_t>(frame - reach, 0);
       other <= frame + reach && other < std::ssize(powers); ++other) {
    const auto weight = static_cast<double>(reach + 1 - std::abs(other - frame));
    sum += weight * powers[other];
    weights += weight;
  }
  return sum / weights;
}

}  // namespace

// Through two high-pass filters of one pole each.
Loudness::Loudness(std::span<const float> samples, int sample_rate)
    : size_(std::ssize(samples)), frame_size_(sample_rate / 50) {
  constexpr double corner_hz = 150;
  const double rate = 1 - std::exp(-2 * std::numbers::pi * corner_hz / sample_rate);
  double low = samples.empty() ? 0 : samples[0], lower = 0;
  for (int64_t start = 0; start < size_; start += frame_size_) {
    const auto frame = samples.subspan(start, std::min(frame_size_, size_ - start));
    double squares = 0;
    for (const double sample : frame) {
      low += rate * (sample - low);
      lower += rate * (sample - low - lower);
      squares += (sample - low - lower) * (sample - low - lower);
    }
    powers_.push_back(squares / static_cast<double>(frame.size()));
    if (squares < 1e-30) low = frame.back(), lower = 0;  // Or they would fade into denormals, which are slow.
  }
}

std::span<const double> Loudness::frames(int64_t from, int64_t to) const {
  const int64_t end = std::min((to + frame_size_ - 1) / frame_size_, std::ssize(powers_));
  return std::span(powers_).first(end).subspan(std::clamp<int64_t>(from / frame_size_, 0, end));
}

int64_t Loudness::first_sound() const {
  const auto found = std::ranges::find_if(powers_, [](double power) { return power > least_power; });
  return std::min((found - powers_.begin()) * frame_size_, size_);
}

int64_t Loudness::quietest(int64_t from, int64_t to) const {
  const std::span<const double> some = frames(from, to);
  if (some.empty()) return std::min(to, size_);
  const int64_t first = some.data() - powers_.data();
  int64_t best = first;
  for (int64_t frame = first; frame < first + std::ssize(some); ++frame)
    if (mean_around(powers_, frame, usual_reach) <= mean_around(powers_, best, usual_reach)) best = frame;
  return std::min(best * frame_size_ + frame_size_ / 2, size_);
}

bool Loudness::is_steady(int64_t from, int64_t to) const {
  constexpr double most_rise = 2;  // 3 dB
  std::vector<double> sounds;
  std::ranges::copy_if(frames(from, to), std::back_inserter(sounds),
                       [](double power) { return power > least_power; });
  std::vector<double> levels(sounds.size());
  const int64_t reach =
      std::min(usual_reach, std::ssize(sounds) / 8);  // A lone word must not be smoothed away.
  for (int64_t frame = 0; frame < std::ssize(sounds); ++frame)
    levels[frame] = mean_around(sounds, frame, reach);
  std::ranges::sort(levels);
  return levels.empty() || levels.back() <= most_rise * levels[levels.size() / 4];
}

double Loudness::mean_power(int64_t from, int64_t to) const {
  const std::span<const double> some = frames(from, to);
  return std::reduce(some.begin(), some.end()) / static_cast<double>(std::max<size_t>(some.size(), 1));
}

}  // namespace sixfold
