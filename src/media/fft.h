#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "media/lanes.h"

namespace sixfold {

struct ComplexLanes {
  Lanes real;
  Lanes imag;
};

// The squared magnitudes of the Fourier transform of a real signal, for one signal in each lane.
class PowerSpectrum {
 public:
  // Any even size. It is fast when its prime factors are 2 and 5.
  explicit PowerSpectrum(int64_t size);

  // The size / 2 + 1 frequencies, valid until the next call.
  std::span<const Lanes> compute(std::span<const Lanes> signal);

 private:
  std::vector<std::complex<float>> roots_;  // exp(-2 pi i k / size)
  std::vector<ComplexLanes> values_;
  std::vector<ComplexLanes> spare_;
  std::vector<Lanes> power_;
};

}  // namespace sixfold
