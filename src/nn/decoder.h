#pragma once

// What whole decoders share.

#include <cstdint>
#include <functional>
#include <optional>

#include "nn/blocks.h"

namespace sixfold {

// The sizes that every decoder's config gives.
struct Trunk {
  int64_t hidden = 0;
  int64_t ffn = 0;
  int64_t layers = 0;
  int64_t vocabulary = 0;
  int64_t context_limit = 0;
  double epsilon = 1e-6;
  bool tied = false;
};
// A size whose default is 0 must be in the config.
Trunk read_trunk(const JsonField& config, const Trunk& defaults);

// What a family says about a decoder, besides the graph that it builds.
struct DecoderParts {
  LanguageHead head;  // Logits [wanted, vocabulary], from the graph's one input, [tokens, hidden].
  int64_t context_limit = 0;
  std::optional<Scope> positions;  // A table whose rows the host adds to the embeddings.
};

// Llama's plan, with its names: a layer adds attention and then an MLP to the residual, each behind an RMS
// norm.
struct PreNormLayers {
  Rope angles;
  std::function<Value(const Scope& scope, Value x, Value table, int64_t layer)> attention;
  std::function<Value(const Scope& scope, Value x)> mlp;
};
DecoderParts pre_norm_decoder(const Scope& root, const Trunk& trunk, const PreNormLayers& layers);
// The same up to its last norm.
Value pre_norm_states(const Scope& model, const Trunk& trunk, const PreNormLayers& layers);

// A checkpoint that also sees pictures keeps its decoder's settings in text_config, and its weights under one
// of several prefixes. For any other checkpoint these are the usual places.
struct TextPart {
  JsonField config;
  Scope model;
  Scope head;
};
TextPart find_text_part(const Scope& root, const JsonField& config);

}  // namespace sixfold
