#pragma once

#include <memory>

#include "backends/qnn/run/program.h"

namespace sixfold::qnn {

// On this machine's NPU, or with a run of its shards on each of several.
std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options);

// On Qualcomm's x86 build of the same back end, as the chip that the stage was compiled for.
std::unique_ptr<Stage> load_emulated(const StoredStage& stage, const LoadOptions& options);

// An encoder takes one NPU.
std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options,
                                           bool emulated);

}  // namespace sixfold::qnn
