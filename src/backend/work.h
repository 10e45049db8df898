#pragma once

#include <cstdint>

#include "backend/backend.h"

namespace sixfold {

// The least that any back end must do for some rows, however it divides them into calls.
struct Work {
  int64_t weight_bytes = 0;  // Each weight, read once.
  int64_t cache_bytes = 0;   // The keys, values and matrices that it sees read once, and new ones written.
  int64_t operations = 0;    // Two for each multiply-add of a linear, attention or an op with state.
};

// For `rows` rows that follow `position` cached ones, with the outputs of the last; or for one sequence
// of an encoder.
Work count_work(const StageSource& source, int64_t position, int64_t rows);

}  // namespace sixfold
