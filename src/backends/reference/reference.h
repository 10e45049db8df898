#pragma once

#include <memory>

#include "backend/backend.h"

namespace sixfold::reference {

CompiledStage compile(const StageSource& source, const Path& folder, const Observer& observer);
std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options);

// A stage with no files, which rounds each matrix as it is used. The source's weights must outlive it.
std::unique_ptr<Stage> interpret(const StageSource& source, int threads);

}  // namespace sixfold::reference
