#pragma once

#include <cstdint>
#include <string>

#include "base/json_field.h"
#include "nn/blocks.h"

namespace sixfold {

// What a family's file says about a decoder, besides the graph that it builds.
struct DecoderParts {
  LanguageHead head;  // Logits [wanted, vocabulary], from the graph's one input, [tokens, hidden].
  int64_t context_limit = 0;
};

using DescribeDecoder = DecoderParts(const Scope& root, const JsonField& config);

}  // namespace sixfold
