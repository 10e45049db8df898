#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sixfold {

inline constexpr int lowest_sample_rate = 1'000;
inline constexpr int highest_sample_rate = 768'000;

// Changes the rate of a stream, in bounded memory. Output n is the signal at n / to_hz seconds, however the
// input is cut up. It keeps what is below 90% of the lower Nyquist frequency, and removes what is above 100%.
class Resampler {
 public:
  Resampler(int from_hz, int to_hz);

  // Both append. Up to 68 periods of the lower rate wait for more input.
  void push(std::span<const float> samples, std::vector<float>& out);
  // Brings the count to ceil(inputs * to_hz / from_hz). A new stream may follow.
  void finish(std::vector<float>& out);

 private:
  void restart();
  void emit(std::vector<float>& out);

  // An output lasts step_ / unit_ inputs.
  int64_t step_ = 1;
  int64_t unit_ = 1;
  int64_t taps_ = 0;
  int64_t phases_ = 0;
  std::vector<float> filters_;  // [phases_ + 1, taps_]
  std::vector<float> pending_;  // From the first tap of the next output.
  int64_t fraction_ = 0;        // How far the next output lies past an input, out of unit_.
};

}  // namespace sixfold
