#pragma once

#include <span>

#include "checkpoint/task_files.h"
#include "nn/blocks.h"

namespace sixfold {

// What sentence-transformers makes of a model's rows (Reimers and Gurevych, 2019).
struct SentenceHead {
  Value vector;  // [wanted, width]
  bool is_normalised = false;
  bool pools_prompt = true;
};

// With no modules, the mean of the rows. One that would change the result and that we lack is an error.
SentenceHead sentence_head(const Scope& root, Value states, std::span<const SentenceModule> modules);

}  // namespace sixfold
