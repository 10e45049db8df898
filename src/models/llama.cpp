// Llama (Touvron et al., 2023), and the models that share its shape, such as SmolLM2.

#include "models/family.h"
#include "nn/blocks.h"
#include "nn/settings.h"

namespace sixfold {
namespace {

struct Config {
  int64_t hidden;
  int64_t ffn;
  Heads heads;
  double epsilon;
  bool attention_bias;
  bool mlp_bias;
};

Config read_config(const JsonField& json) {
  require_one_of(json["hidden_act"], {"silu", "swish"});
  require_one_of(json["sliding_window"], {Json()});
  return {.hidden = read_size(json["hidden_size"]),
          .ffn = read_size(json["intermediate_size"]),
          .heads = read_heads(json),
          .epsilon = read_positive(json["rms_norm_eps"], 1e-6),
          .attention_bias = json["attention_bias"].boolean_or(false),
          .mlp_bias = json["mlp_bias"].boolean_or(false)};
}

Value self_attention(const Scope& scope, const Config& c, Value x, Value table) {
  const auto project = [&](std::string_view name, int64_t heads) {
    return split_heads(linear(scope / name, x, heads * c.heads.size, c.attention_bias), heads);
  };
  const Value q = project("q_proj", c.heads.queries);
  const Value k = project("k_proj", c.heads.keys);
  const Value v = project("v_proj", c.heads.keys);
  return linear(scope / "o_proj", rotary_attention(scope, q, k, v, table), c.hidden, c.attention_bias);
}

Value decoder_layer(const Scope& layer, const Config& c, Value x, Value table) {
  x = x + self_attention(layer / "self_attn", c, rms_norm(layer / "input_layernorm", x, c.epsilon), table);
  const Scope mlp = layer / "mlp";
  return x + gated_mlp({mlp / "gate_proj", mlp / "up_proj", mlp / "down_proj", c.ffn, c.mlp_bias},
                       rms_norm(layer / "post_attention_layernorm", x, c.epsilon));
}

}  // namespace

DecoderParts describe_llama(const Scope& root, const JsonField& json) {
  const Config c = read_config(json);
  const Scope model = root / "model", embeddings = model / "embed_tokens" / "weight";
  Value x = root.builder().input("embeddings", {tokens_axis, c.hidden});
  const Value table = rope_table(model / "rotary_emb", read_rope_frequencies(json, c.heads.size, 1e4));
  for (int64_t i = 0; i < read_size(json["num_hidden_layers"]); ++i)
    x = decoder_layer(model / "layers" / i, c, x, table);
  x = rms_norm(model / "norm", x, c.epsilon);
  return {.head = language_head(root / "lm_head", embeddings, x, read_size(json["vocab_size"]),
                                json["tie_word_embeddings"].boolean_or(false)),
          .context_limit = read_size(json["max_position_embeddings"], 2048)};
}

}  // namespace sixfold
