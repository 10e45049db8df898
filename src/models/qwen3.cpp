// Qwen3 (Yang et al., 2025): Llama, with an RMS norm on each head of the queries and keys.

#include <cmath>

#include "models/family.h"

namespace sixfold {
namespace {

Value states(const Scope& model, const JsonField& json, const Trunk& trunk, Attends attends) {
  require_one_of(json["hidden_act"], {"silu", "swish"});
  const Heads heads = read_heads(json, {.size = 128});
  const bool bias = json["attention_bias"].boolean_or(false);
  const auto is_late = [&](int64_t layer) { return layer >= json["max_window_layers"].integer_or(28); };
  const std::vector<int64_t> windows = read_optional_windows(json, trunk.layers, 4096, is_late);

  const auto self_attention = [&](const Scope& scope, Value x, Value table, int64_t layer) {
    Qkv qkv = project_heads(scope, x, heads, bias);
    qkv.q = rms_norm(scope / "q_norm", qkv.q, trunk.epsilon);
    qkv.k = rms_norm(scope / "k_norm", qkv.k, trunk.epsilon);
    const double scale = 1 / std::sqrt(static_cast<double>(heads.size));
    return linear(scope / "o_proj", attend(scope, rotate(qkv, table), attends, scale, windows[layer]),
                  trunk.hidden, bias);
  };
  const auto mlp = [&](const Scope& scope, Value x) { return gated_mlp(GatedMlp::in(scope, trunk.ffn), x); };
  return pre_norm_states(model, trunk, {read_rope(json, heads.size, 1e4), self_attention, mlp});
}

DecoderParts describe(const Scope& root, const JsonField& json) {
  const Trunk trunk = read_trunk(json, {.context_limit = 32768});
  const Value x = states(root / "model", json, trunk, Attends::over_cache);
  return {
      language_head(root / "lm_head", root / "model.embed_tokens.weight", x, trunk.vocabulary, trunk.tied),
      trunk.context_limit};
}

// Qwen3-Embedding is as causal as the decoder.
TextEncoderParts describe_encoder(const Scope& root, const JsonField& json) {
  require_one_of(json["use_bidirectional_attention"], {false});
  const Trunk trunk = read_trunk(json, {.context_limit = 32768});
  const Scope model = find_prefix(root, {"", "model"}, "norm.weight"), words = model / "embed_tokens.weight";
  words.weight({trunk.vocabulary, trunk.hidden});
  return {states(model, json, trunk, Attends::to_earlier_rows), trunk.context_limit, words};
}

}  // namespace

Family qwen3_family() {
  return {.name = "Qwen3, Qwen3-Embedding",
          .kinds = {{"qwen3", "Qwen3ForCausalLM"}, {"qwen3", "Qwen3Model", Task::embedding}},
          .describe = describe,
          .describe_encoder = describe_encoder,
          .examples = {"Qwen/Qwen3-0.6B", "Qwen/Qwen3-4B-Instruct-2507", "Qwen/Qwen3-Embedding-0.6B"}};
}

}  // namespace sixfold
