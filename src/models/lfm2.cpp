// Liquid AI's LFM2 and LFM2.5: gated short convolutions, with attention in a few layers.

#include <algorithm>

#include "models/family.h"

namespace sixfold {
namespace {

struct Config {
  int64_t hidden;
  Heads heads;
  double epsilon;
  int64_t conv_width;
  bool conv_bias;
};

Config read_config(const JsonField& json) {
  require_one_of(json["block_use_swiglu"], {true});
  require_one_of(json["use_pos_enc"], {true});
  require_one_of(json["sliding_window"], {Json()});
  return {.hidden = read_size(json["hidden_size"]),
          .heads = read_heads(json, {.keys = 8}),
          .epsilon = read_positive(json["norm_eps"], 1e-5),
          .conv_width = json["conv_L_cache"].present() ? json["conv_L_cache"].integer(2, 32) : 3,
          .conv_bias = json["conv_bias"].boolean_or(false)};
}

// Older configs list the layers that have attention instead.
std::vector<bool> read_convolving_layers(const JsonField& json) {
  const int64_t layers = read_layer_count(json);
  const JsonField others = json["full_attn_idxs"];
  return read_layer_kinds(json, layers, "conv", [&](int64_t layer) {
    return others.present() && std::ranges::count(others.integers(0, layers - 1), layer) == 0;
  });
}

Value short_convolution(const Scope& scope, const Config& c, Value x) {
  const Value all = linear(scope / "in_proj", x, 3 * c.hidden, c.conv_bias);
  const auto part = [&](int64_t index) { return slice(all, -1, index * c.hidden, c.hidden); };
  const Value gate_in = part(0), gate_out = part(1), signal = part(2);  // The paper's B, C and x.
  const Value mixed = causal_conv(scope / "conv", gate_in * signal, c.conv_width, c.conv_bias);
  return linear(scope / "out_proj", gate_out * mixed, c.hidden, c.conv_bias);
}

Value self_attention(const Scope& scope, const Config& c, Value x, Value table) {
  const auto project = [&](std::string_view name, int64_t heads) {
    return split_heads(linear(scope / name, x, heads * c.heads.size), heads);
  };
  const Value q = rms_norm(scope / "q_layernorm", project("q_proj", c.heads.queries), c.epsilon);
  const Value k = rms_norm(scope / "k_layernorm", project("k_proj", c.heads.keys), c.epsilon);
  const Value v = project("v_proj", c.heads.keys);
  return linear(scope / "out_proj", attend(scope, rotate({q, k, v}, table)), c.hidden);
}

Value decoder_layer(const Scope& layer, const Config& c, bool attends, Value x, Value table) {
  const Value h = rms_norm(layer / "operator_norm", x, c.epsilon);
  x = x +
      (attends ? self_attention(layer / "self_attn", c, h, table) : short_convolution(layer / "conv", c, h));
  const Scope mlp = layer / "feed_forward";
  // Older configs give a width that Transformers then adjusts, so the weight's own shape is the surer guide.
  const int64_t ffn = (mlp / "w1" / "weight").stored_dims()[0];
  return x + gated_mlp({mlp / "w1", mlp / "w3", mlp / "w2", ffn}, rms_norm(layer / "ffn_norm", x, c.epsilon));
}

}  // namespace

DecoderParts describe_lfm2(const TextPart& part, bool tied) {
  const auto& [json, model, head] = part;
  const Config c = read_config(json);
  const Scope embeddings = model / "embed_tokens" / "weight";
  Value x = model.builder().input("embeddings", {tokens_axis, c.hidden});
  const Value table = rope_table(model / "rotary_emb", read_rope(json, c.heads.size, 1e6));
  const std::vector<bool> convolves = read_convolving_layers(json);
  for (int64_t i = 0; i < std::ssize(convolves); ++i)
    x = decoder_layer(model / "layers" / i, c, !convolves[i], x, table);
  x = rms_norm(model / "embedding_norm", x, c.epsilon);
  return {.head = language_head(head, embeddings, x, read_size(json["vocab_size"]), tied),
          .context_limit = read_size(json["max_position_embeddings"], 128000)};
}

Family lfm2_family() {
  const auto describe = [](const Scope& root, const JsonField& json) {
    return describe_lfm2(find_text_part(root, json),
                         json["tie_embedding"].or_else(json["tie_word_embeddings"]).boolean_or(true));
  };
  return {.name = "LFM2, LFM2.5",
          .kinds = {{"lfm2", "Lfm2ForCausalLM"}},
          .describe = describe,
          .examples = {"LiquidAI/LFM2.5-230M", "LiquidAI/LFM2.5-1.2B-Instruct"}};
}

}  // namespace sixfold
