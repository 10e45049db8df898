#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "media/fft.h"

namespace sixfold {

struct MelSettings {
  int sample_rate = 16000;
  int64_t bins = 80;
  int64_t fft_size = 400;
  int64_t hop = 160;
  int64_t frames = 3000;
};

// Whisper's features of one window, as Transformers' WhisperFeatureExtractor gives them. It holds scratch
// memory, so each thread needs its own.
class LogMel {
 public:
  explicit LogMel(const MelSettings& settings);

  // At most frames * hop samples, which are padded with zeros. `features` is [frames, bins].
  void compute(std::span<const float> samples, std::span<float> features);

 private:
  struct Filter {
    int64_t first = 0;  // The frequency of the first weight.
    std::vector<float> weights;
  };

  void load_frames(std::span<const float> samples, int64_t first);

  MelSettings settings_;
  std::vector<float> window_;
  std::vector<Filter> filters_;
  PowerSpectrum spectrum_;
  std::vector<Lanes> frames_;
};

}  // namespace sixfold
