#pragma once

#include <cstdint>

#include "backends/qnn/api/handles.h"

namespace sixfold::qnn {

// What Qualcomm's compiler expects one call of a graph to take. It is a model, not a measurement.
struct Cost {
  uint64_t us = 0;           // 0 for an SoC that has no cost model.
  uint64_t ddr_bytes = 0;    // Read from and written to main memory, spill included.
  uint64_t spill_bytes = 0;  // Intermediate results that did not fit on the chip.
  uint64_t uncosted_ops = 0;
};

// Optimises and schedules a graph that has all its ops. This is the slow step.
Cost finalise(const Device& device, abi::Handle graph, std::string_view name);

}  // namespace sixfold::qnn
