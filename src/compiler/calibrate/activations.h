#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/calibrate/ranges.h"
#include "compiler/source.h"
#include "graph/precision.h"

namespace sixfold {

struct ActivationOptions {
  std::optional<NumberType> cache;  // By default int8, and int16 for the keys or values that need it.
  // Patterns, with * and ?, of tensors that stay in fp16 whatever they measure.
  std::vector<std::string> keep_wide;
};

// Throws for a pattern that matches none of the stage's tensors. It is quick.
void require_matching_patterns(const StageSource& stage, const std::vector<std::string>& patterns);

// Gives every tensor a range and a type. Throws if a value that would be computed in fp16 overflows it.
PrecisionPlan plan_precision(const StageSource& stage, const TensorRanges& ranges,
                             const ActivationOptions& options, const Observer& observer);

// The same, from running the windows through the source's rounded weights. It holds for any chip and context.
PrecisionPlan plan_activations(const DecoderSource& source, std::span<const std::vector<Token>> windows,
                               const ActivationOptions& options, int threads, const Observer& observer);

}  // namespace sixfold
