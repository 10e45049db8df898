#pragma once

// The tuned CPU back end. docs/cpu.md describes it.

#include <memory>

#include "backend/backend.h"
#include "graph/state.h"

namespace sixfold::cpu {

// Takes f16, w8 and w4 matrices, in any mix. Refuses, by op and node, whatever it cannot run.
CompiledStage compile(const StageSource& source, const Path& folder, const Observer& observer);
std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options);
std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options);

// The positions at which a cache stops growing, or 0 if it never does.
int64_t most_cache_slots(const State& cache);

}  // namespace sixfold::cpu
