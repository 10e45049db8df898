#pragma once

#include <span>

#include "compiler/calibrate/text.h"
#include "compiler/source.h"

namespace sixfold {

using FillMemory =
    std::function<void(const Decoder& decoder, Session& session)>;  // By default, with a sample.

// Runs each window through both decoders. The result has `tokens`, `device`; `kl` and `top1` (a share from 0
// to 1) over the second half of each window; and `kl_all_rows`, `top1_all_rows` and `min_cosine` over every
// row. `logits_file`, unless empty, receives the decoder's as a float32 .npy of [tokens, vocabulary].
Json compare_decoders(Decoder& decoder, Decoder& reference, const Windows& windows, const Path& logits_file,
                      const Observer& observer, const FillMemory& fill_memory = {});

// Compares a decoder with a source on `reference`, in independent windows of 512 tokens, or of the context if
// that is smaller.
Json verify_decoder(Decoder& decoder, const DecoderSource& source, std::span<const Token> tokens,
                    const Path& logits_file, int threads, const Observer& observer);

}  // namespace sixfold
