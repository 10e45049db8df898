#include "nn/text_encoder.h"

#include <cmath>

namespace sixfold {

TextEncoderParts post_norm_encoder(const Scope& model, const JsonField& config,
                                   const PostNormLayers& layers) {
  require_one_of(config["position_embedding_type"], {"absolute"});
  require_one_of(config["is_decoder"], {false});
  const int64_t hidden = read_size(config["hidden_size"], 768),
                heads = read_size(config["num_attention_heads"], 12);
  if (hidden % heads != 0)
    config["num_attention_heads"].fail(
        cat("is ", heads, ", which does not divide the hidden_size of ", hidden));
  const int64_t ffn = read_size(config["intermediate_size"], 3072);
  const double epsilon = read_positive(config["layer_norm_eps"], 1e-12),
               scale = 1 / std::sqrt(static_cast<double>(hidden) / static_cast<double>(heads));
  const Activation activation = read_activation(config["hidden_act"], "gelu");

  const Scope tables = model / "embeddings";
  Value x =
      layer_norm(tables / "LayerNorm", model.builder().input("embeddings", {tokens_axis, hidden}), epsilon);
  for (int64_t i = 0; i < read_layer_count(config, 12); ++i) {
    const Scope layer = model / "encoder" / "layer" / i;
    const auto dense = [&](std::string_view name, Value in, int64_t outputs) {
      return linear(layer / name, in, outputs, /*bias=*/true);
    };
    const auto project = [&](std::string_view name) { return split_heads(dense(name, x, hidden), heads); };
    const Qkv qkv{project(layers.names.query), project(layers.names.key), project(layers.names.value)};
    const Value mixed =
        merge_heads(encoder_attention(layer / "attention", qkv.q, qkv.k, qkv.v, scale, {}, layers.bias));
    x = layer_norm(layer / layers.names.attention_norm, x + dense(layers.names.mix, mixed, hidden), epsilon);
    const Value inner = activation(dense("intermediate.dense", x, ffn));
    x = layer_norm(layer / "output.LayerNorm", x + dense("output.dense", inner, hidden), epsilon);
  }

  const auto table = [&](std::string_view name, int64_t rows) {
    Scope stored = tables / name / "weight";
    stored.weight({rows, hidden});
    return stored;
  };
  const int64_t positions = read_size(config["max_position_embeddings"], 512);
  const int64_t limit = positions - (layers.padding ? *layers.padding + 1 : 0);
  if (limit < 1) config["max_position_embeddings"].fail("leaves no position after that of the padding");
  return {.states = x,
          .context_limit = limit,
          .words = table("word_embeddings", read_size(config["vocab_size"], 30522)),
          .positions = table("position_embeddings", positions),
          .padding = layers.padding};
}

Scope type_table(const Scope& model, const JsonField& config, Value states) {
  Scope table = model / "embeddings.token_type_embeddings.weight";
  table.weight({read_size(config["type_vocab_size"], 2), states.size(-1)});
  return table;
}

Value first_row_score(const Scope& dense, const Scope& output, Value states) {
  const Value first = pool(dense / "first", states, Pooling::first);
  return linear(output, tanh(linear(dense, first, states.size(-1), /*bias=*/true)), 1, /*bias=*/true);
}

}  // namespace sixfold
