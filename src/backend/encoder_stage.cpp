#include "backend/encoder_stage.h"

namespace sixfold {

void EncoderStage::encode(std::span<const Sequence> sequences, Inputs inputs, std::span<float> output) {
  ensure(!sequences.empty(), "a call holds at least one sequence");
  for (const auto& [rows, unpooled] : sequences) {
    ensure(unpooled >= 0 && unpooled < rows && rows <= context_, "a sequence must fit the context");
    ensure((rules_.length == 0 || rows == rules_.length) && (rules_.group == 0 || rows % rules_.group == 0),
           "a sequence has a length that its graph cannot take");
  }
  run(sequences, inputs, output);
}

}  // namespace sixfold
