#pragma once

#include "compiler/compile.h"

namespace sixfold {

// Qualcomm's cost model for the graphs that compile_bundle would build. Only those that the two figures use
// are compiled. The result has `target`, `context`, `prompt_tokens`, `source` (a sentence that says what the
// figures are), and `decode` and `prefill`, each with `us`, `ddr_bytes`, `spill_bytes`, `uncosted_ops`,
// `bandwidth_limit_us` and `graphs` (their names, in the order of the calls).
// A text encoder has `encode` and `buckets` in place of those two, and a vision tower adds `vision`, for a
// whole tile, and its `buckets`. `prompt_tokens` of 0 means 512, or the context if that is smaller.
Json estimate_model(const CheckpointLocation& checkpoint, const CompileOptions& options,
                    int64_t prompt_tokens, const Observer& observer);

}  // namespace sixfold
