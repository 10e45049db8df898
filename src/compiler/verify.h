#pragma once

#include <span>

#include "compiler/compile.h"
#include "runtime/decoder.h"

namespace sixfold {

struct VerifyOptions {
  WeightFormat reference_format =
      WeightFormat::f32;  // Another one leaves the rounding of weights out of the score.
  Path logits_file;       // If given, a float32 .npy of [tokens, vocabulary].
  int threads = 0;
};

// Compares a decoder with its checkpoint on `reference`, in independent windows of 512 tokens, or of the
// context if that is smaller. The result has `tokens`, `device`; `kl` and `top1` (a share from 0 to 1) over
// the second half of each window; and `kl_all_rows`, `top1_all_rows` and `min_cosine` over every row.
Json verify_decoder(Decoder& decoder, const Path& checkpoint_folder, std::span<const Token> tokens,
                    const VerifyOptions& options, const Observer& observer);

}  // namespace sixfold
