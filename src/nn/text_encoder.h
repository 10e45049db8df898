#pragma once

// What encoders of text share.

#include <functional>
#include <optional>

#include "nn/blocks.h"

namespace sixfold {

// What a family says about a text encoder, besides the graph that it builds. The graph's one input is the sum
// of a row from each table.
struct TextEncoderParts {
  Value states;  // [tokens, hidden]
  int64_t context_limit = 0;
  Scope words;
  std::optional<Scope> positions;
  std::optional<Scope> types;  // Which text of a pair a token is in.
  // In RoBERTa's scheme this token's position is its id, and the others count on from there.
  std::optional<int64_t> padding;
  std::function<Value()> score;  // Builds the classifier's head, if the family has one.
};

// BERT's plan (Devlin et al., 2019): a layer norm after the input, and after each block's sum.
struct PostNormLayers {
  // Within a layer.
  struct Names {
    std::string_view query, key, value, mix, attention_norm;
  };
  static constexpr Names bert_names = {"attention.self.query", "attention.self.key", "attention.self.value",
                                       "attention.output.dense", "attention.output.LayerNorm"};

  Names names;
  std::optional<Value> bias;  // Of every attention.
  std::optional<int64_t> padding;
};
TextEncoderParts post_norm_encoder(const Scope& model, const JsonField& config, const PostNormLayers& layers);

Scope type_table(const Scope& model, const JsonField& config, Value states);

// output(tanh(dense(the first row))): one score.
Value first_row_score(const Scope& dense, const Scope& output, Value states);

}  // namespace sixfold
