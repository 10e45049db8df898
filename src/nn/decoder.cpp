#include "nn/decoder.h"

#include <algorithm>

#include "nn/rope_settings.h"

namespace sixfold {

Trunk read_trunk(const JsonField& config, const Trunk& defaults) {
  const auto size = [&](std::string_view key, int64_t fallback) {
    return fallback > 0 ? read_size(config[key], fallback) : read_size(config[key]);
  };
  return {.hidden = size("hidden_size", defaults.hidden),
          .ffn = size("intermediate_size", defaults.ffn),
          .layers = read_layer_count(config, defaults.layers),
          .vocabulary = size("vocab_size", defaults.vocabulary),
          .context_limit =
              std::max(size("max_position_embeddings", defaults.context_limit), read_yarn_length(config)),
          .epsilon = read_positive(config["rms_norm_eps"], defaults.epsilon),
          .tied = config["tie_word_embeddings"].boolean_or(defaults.tied)};
}

Value pre_norm_states(const Scope& model, const Trunk& trunk, const PreNormLayers& layers) {
  Value x = model.builder().input("embeddings", {tokens_axis, trunk.hidden});
  const Value table = rope_table(model / "rotary_emb", layers.angles);
  for (int64_t i = 0; i < trunk.layers; ++i) {
    const Scope layer = model / "layers" / i;
    x = x + layers.attention(layer / "self_attn", rms_norm(layer / "input_layernorm", x, trunk.epsilon),
                             table, i);
    x = x + layers.mlp(layer / "mlp", rms_norm(layer / "post_attention_layernorm", x, trunk.epsilon));
  }
  return rms_norm(model / "norm", x, trunk.epsilon);
}

DecoderParts pre_norm_decoder(const Scope& root, const Trunk& trunk, const PreNormLayers& layers) {
  const Scope model = root / "model", embeddings = model / "embed_tokens" / "weight";
  const Value x = pre_norm_states(model, trunk, layers);
  return {language_head(root / "lm_head", embeddings, x, trunk.vocabulary, trunk.tied), trunk.context_limit};
}

TextPart find_text_part(const Scope& root, const JsonField& config) {
  const JsonField text = config["text_config"].present() ? config["text_config"] : config;
  const auto find = [&](std::string_view weight) {
    return find_prefix(root, {"model", "language_model.model", "model.language_model", "model.text_model"},
                       weight);
  };
  // A tied table may be stored only as the head.
  const Scope by_table = find("embed_tokens.weight");
  const Scope model = (by_table / "embed_tokens.weight").is_stored() ? by_table : find("norm.weight");
  return {text, model,
          model.name() == "language_model.model" ? root / "language_model" / "lm_head" : root / "lm_head"};
}

}  // namespace sixfold
