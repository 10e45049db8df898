#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sixfold {

// The power of some audio, in frames of 20 ms and without hum or rumble, which shows its pauses. Places are
// counted in samples.
class Loudness {
 public:
  Loudness(std::span<const float> samples, int sample_rate);

  // Where the first sound is that stands above the last bits of a 16-bit recording. Without one, the end.
  int64_t first_sound() const;
  // The middle of the deepest pause between two places.
  int64_t quietest(int64_t from, int64_t to) const;
  // Whether it stays as even as hiss, hum or a tone does, and speech never. Silence does not count.
  bool is_steady(int64_t from, int64_t to) const;
  double mean_power(int64_t from, int64_t to) const;

 private:
  std::span<const double> frames(int64_t from, int64_t to) const;

  int64_t size_;
  int64_t frame_size_;
  std::vector<double> powers_;
};

}  // namespace sixfold
