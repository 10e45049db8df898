#pragma once

#include <memory>

#include "backends/qnn/lower/plan.h"
#include "backends/reference/reference.h"
#include "checkpoint/checkpoint.h"
#include "compiler/compile.h"
#include "graph/precision.h"
#include "models/registry.h"
#include "runtime/decoder.h"

namespace sixfold {

// Throws for a choice that cannot work.
qnn::Target qnn_target(const CompileOptions& options);

// The one that was asked for, or with 0 the usual one. Throws past the model's limit.
int64_t choose_context(int64_t asked, int64_t usual, int64_t limit);

// What calibrating wrote. Each may be empty.
struct CalibratedFiles {
  Path graph;     // Replaces the family's.
  Path matrices;  // Those of that graph, rounded.
  Path plan;      // For integer activations.
};

// A checkpoint, opened and described as a graph, with the numbers and context that it will be compiled for.
class DecoderSource {
 public:
  // A context of 0 takes the default.
  DecoderSource(const Path& folder, WeightFormat format, int64_t context, CalibratedFiles files = {});
  DecoderSource(const DecoderSource&) = delete;
  DecoderSource& operator=(const DecoderSource&) = delete;

  const Checkpoint& checkpoint() const { return checkpoint_; }
  const DecoderModel& model() const { return model_; }
  const Weights& weights() const { return weights_; }
  int64_t context() const { return context_; }
  const CalibratedFiles& files() const { return files_; }
  StageSource stage() const {
    return {"decoder", model_.graph, weights_, context_, plan_ ? &*plan_ : nullptr, block_rows_};
  }
  void set_block_rows(int64_t rows) { block_rows_ = rows; }

  bool head_is_tied() const { return head_is_tied_; }

  // The host's embedding table. Beside w4 matrices it is w8, as only the rows of a call's tokens are read.
  WeightFormat table_format() const;
  Matrix table() const { return weights_.round_to_nearest(model_.embeddings, table_format()); }
  std::optional<Matrix> positions() const;  // Its table of them, if it has one.

  // On the reference back end, straight from the checkpoint. It must not outlive this.
  std::unique_ptr<Decoder> reference_decoder(int threads, reference::WatchValues watch = {}) const;

  // The same on every run: BOS, which brings the largest activations, then tokens from all over the
  // vocabulary.
  std::vector<Token> probe_tokens(int64_t count) const;

 private:
  Checkpoint checkpoint_;
  DecoderModel model_;
  bool head_is_tied_;
  CalibratedFiles files_;
  std::optional<SafetensorsFile> rounded_;
  std::optional<PrecisionPlan> plan_;
  Weights weights_;
  int64_t context_;
  int64_t block_rows_ = 0;
};

}  // namespace sixfold
