#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sixfold {

// The mean of a stream's channels. While two are in opposite phase, and so would cancel, the second is
// inverted. The result does not depend on how the stream is cut up.
class ChannelMixer {
 public:
  ChannelMixer(int sample_rate, int channels);

  int channels() const { return channels_; }
  // `samples` is [frames, channels]. It appends.
  void mix(std::span<const float> samples, std::vector<float>& out);

 private:
  void mix_pairs(std::span<const float> samples, std::span<float> out);
  void judge_phase();

  int channels_;
  int64_t period_;  // Frames from one judgement to the next.
  int64_t elapsed_ = 0;
  double sum_energy_ = 0;
  double difference_energy_ = 0;
  int opposite_periods_ = 0;
  float sign_ = 1;  // The second channel's weight slides from this to the next over a period.
  float next_sign_ = 1;
};

}  // namespace sixfold
