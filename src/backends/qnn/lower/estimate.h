#pragma once

#include "backends/qnn/lower/plan.h"

namespace sixfold::qnn {

// Qualcomm's cost model for the calls that the runtime would make: `decode` for the last token of a full
// context, and `prefill` from an empty cache to the first logits of a prompt. Each has its least work
// under `roofline`, and null costs if the chip has no cost model. An encoder has `encode` instead, for one
// sequence of `prompt_tokens`, and `buckets` for a full call of each of its shapes. Like compile(), it
// belongs in a child process.
Json estimate(const StageSource& source, const Target& target, int64_t prompt_tokens,
              const Observer& observer);

}  // namespace sixfold::qnn
