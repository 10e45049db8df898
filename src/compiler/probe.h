#pragma once

#include "compiler/encoder_source.h"

namespace sixfold {

// Runs a few tokens on the reference back end, and returns them with the highest logits that follow, for
// checking a device. Throws if a value that is held in fp16 is past its range: the NPU would clip it, and
// answer wrongly with no sign of that. Attention scores that fp16 holds only coarsely add a warning.
Json probe_for_npu(const DecoderSource& source, int threads, Json::Array& warnings);
// The same for one sample of an encoder's, with the last row of its result.
Json probe_for_npu(const EncoderSource& source, int threads);

}  // namespace sixfold
