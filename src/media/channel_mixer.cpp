#include "media/channel_mixer.h"

#include <algorithm>
#include <numeric>

namespace sixfold {

ChannelMixer::ChannelMixer(int sample_rate, int channels) : channels_(channels), period_(sample_rate / 200) {}

void ChannelMixer::mix(std::span<const float> samples, std::vector<float>& out) {
  if (channels_ == 1) {
    out.insert(out.end(), samples.begin(), samples.end());
    return;
  }
  const size_t frames = samples.size() / channels_;
  out.resize(out.size() + frames);
  const std::span<float> mixed = std::span(out).last(frames);
  if (channels_ == 2) {
    mix_pairs(samples, mixed);
    return;
  }
  for (size_t i = 0; i < frames; ++i) {
    const auto frame = samples.subspan(i * channels_, channels_);
    mixed[i] = std::accumulate(frame.begin(), frame.end(), 0.0F) / channels_;
  }
}

void ChannelMixer::mix_pairs(std::span<const float> samples, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    const float left = samples[2 * i], right = samples[2 * i + 1];
    const float sign = sign_ == next_sign_ ? sign_ : sign_ + (next_sign_ - sign_) * elapsed_ / period_;
    out[i] = (left + sign * right) / 2;
    sum_energy_ += (left + right) * (left + right);
    difference_energy_ += (left - right) * (left - right);
    if (++elapsed_ == period_) judge_phase();
  }
}

// Inverts once the sum has been 20 dB below the difference for three periods, and until it is within 10 dB.
// The energies fade over a quarter of a second.
void ChannelMixer::judge_phase() {
  elapsed_ = 0;
  sign_ = next_sign_;
  const bool is_opposite = difference_energy_ > (sign_ < 0 ? 10 : 100) * sum_energy_;
  opposite_periods_ = is_opposite ? std::min(opposite_periods_ + 1, 3) : 0;
  next_sign_ = opposite_periods_ == 3 ? -1 : 1;
  sum_energy_ *= 0.98;
  difference_energy_ *= 0.98;
}

}  // namespace sixfold
