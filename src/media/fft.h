#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "media/lanes.h"

namespace sixfold {

// The squared magnitudes of the Fourier transform of a real signal, for one signal in each lane.
class PowerSpectrum {
 public:
  // Any even size. It is fastest when its prime factors are small.
  explicit PowerSpectrum(int64_t size);

  // The size / 2 + 1 frequencies, valid until the next call.
  std::span<const Lanes> compute(std::span<const Lanes> signal);

 private:
  std::vector<std::complex<float>> roots_;  // exp(-2 pi i k / size)
  std::vector<int64_t> radices_;
  std::vector<Lanes> values_, spare_;  // Real and imaginary parts in turn.
  std::vector<Lanes> power_;
};

}  // namespace sixfold
