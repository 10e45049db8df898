#pragma once

#include <cstdint>
#include <cstring>

namespace sixfold {

// Floats that are worked on side by side. Every x86-64 and arm64 processor has registers of this width.
inline constexpr int64_t lane_count = 4;
using Lanes = float __attribute__((vector_size(lane_count * sizeof(float))));

inline Lanes load_lanes(const float* first) {
  Lanes lanes;
  std::memcpy(&lanes, first, sizeof(lanes));
  return lanes;
}

}  // namespace sixfold
