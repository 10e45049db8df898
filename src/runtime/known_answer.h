#pragma once

#include "runtime/decoder.h"
#include "runtime/encoder.h"

namespace sixfold {

// Each runs a stage's probe on what is loaded on `options.load.npus`, and throws Code::numeric if the answer
// is wrong. A pass is remembered until the bundle, the chip, the libraries or the graphs in use change.
void check_known_answer(Decoder& decoder, const StoredStage& stage, const RunOptions& options,
                        const Observer& observer);
void check_known_answer(Encoder& encoder, const StoredStage& stage, const RunOptions& options,
                        const Observer& observer);

}  // namespace sixfold
