#pragma once

#include <algorithm>
#include <memory>

#include "backend/backend.h"
#include "backends/cpu/plan.h"

namespace sixfold::cpu {

std::unique_ptr<Stage> make_stage(const StoredStage& stored, int threads);
std::unique_ptr<EncoderStage> make_encoder(const StoredStage& stored, int threads);

// The most rows of an encoder's call.
inline int64_t encoder_rows(int64_t context) { return std::max(context, rows_per_call); }

// What a stage uses besides its weights, with one session at full context that wants one row of each call.
uint64_t working_bytes(const Plan& plan, int64_t context);

}  // namespace sixfold::cpu
