// OpenAI's Whisper (Radford et al., 2022): an encoder over a window of log-mel frames, and a decoder that
// attends to its states.

#include <cmath>

#include "models/family.h"

namespace sixfold {
namespace {

constexpr double epsilon = 1e-5;

// What the encoder and the decoder have alike. `name` is one of those two words.
struct Side {
  Side(const Scope& root, const JsonField& config, std::string_view name)
      : scope(find_prefix(root, {"model", ""}, "decoder.layer_norm.weight") / name),
        hidden(read_size(config["d_model"], 384)),
        heads(read_size(config[cat(name, "_attention_heads")], 6)),
        ffn(read_size(config[cat(name, "_ffn_dim")], 1536)),
        layers(read_size(config[cat(name, "_layers")], 4)),
        audio_rows(config["max_source_positions"].present()
                       ? config["max_source_positions"].integer(100, 1 << 14)
                       : 1500),
        activation(read_activation(config["activation_function"], "gelu")),
        positions(scope / "embed_positions.weight") {
    require_one_of(config["scale_embedding"], {false});
    if (hidden % heads != 0)
      config[cat(name, "_attention_heads")].fail(
          cat("is ", heads, ", which does not divide the d_model of ", hidden));
  }

  Qkv project(const Scope& layer, Value x) const {
    const Value normed = layer_norm(layer / "self_attn_layer_norm", x, epsilon);
    const auto one = [&](std::string_view name, bool bias) {
      return split_heads(linear(layer / "self_attn" / name, normed, hidden, bias), heads);
    };
    return {one("q_proj", true), one("k_proj", false), one("v_proj", true)};
  }

  Value mix(const Scope& attention, Value results) const {
    return linear(attention / "out_proj", results, hidden, /*bias=*/true);
  }

  Value mlp(const Scope& layer, Value x) const {
    const Value inner =
        linear(layer / "fc1", layer_norm(layer / "final_layer_norm", x, epsilon), ffn, /*bias=*/true);
    return linear(layer / "fc2", activation(inner), hidden, /*bias=*/true);
  }

  Scope scope;
  int64_t hidden;
  int64_t heads;
  int64_t ffn;
  int64_t layers;
  int64_t audio_rows;
  Activation activation;
  Scope positions;
};

// Two convolutions of three taps, the second with a stride of two. Each row is an even frame and an odd one.
Value stem(const Side& side, Value pairs, int64_t bins) {
  const Convolution first(side.scope / "conv1", bins, side.hidden, 3);
  const Value before = shift_rows(slice(pairs, -1, bins, bins), -1);
  const Value after = shift_rows(slice(pairs, -1, 0, bins), 1);
  const Value even = exact_gelu(first(concat({before, pairs}, -1)));
  const Value odd = exact_gelu(first(concat({pairs, after}, -1)));
  const Convolution second(side.scope / "conv2", side.hidden, side.hidden, 3);
  return exact_gelu(second(concat({shift_rows(odd, -1), even, odd}, -1)));
}

AudioParts describe_audio(const Scope& root, const AudioSettings& files) {
  const Side side(root, files.config, "encoder");
  const int64_t bins = read_size(files.config["num_mel_bins"], 80), size = side.hidden / side.heads;
  side.positions.weight({side.audio_rows, side.hidden});

  const Value pairs = root.builder().input("frames", {tokens_axis, 2 * bins});
  const Value places = root.builder().input("positions", {tokens_axis, side.hidden});
  Value x = stem(side, pairs, bins) + places;
  for (int64_t i = 0; i < side.layers; ++i) {
    const Scope layer = side.scope / "layers" / i, own = layer / "self_attn";
    const auto [q, k, v] = side.project(layer, x);
    x = x +
        side.mix(own, merge_heads(encoder_attention(own, q, k, v, 1 / std::sqrt(static_cast<double>(size)),
                                                    {.length = side.audio_rows})));
    x = x + side.mlp(layer, x);
  }
  return {group_rows(layer_norm(side.scope / "layer_norm", x, epsilon), 1), side.positions,
          read_mel_settings(files.features, 2 * side.audio_rows, bins)};
}

DecoderParts describe(const Scope& root, const JsonField& config) {
  const Side side(root, config, "decoder");
  const int64_t limit = read_size(config["max_target_positions"], 448);
  side.positions.weight({limit, side.hidden});

  Value x = root.builder().input("embeddings", {tokens_axis, side.hidden});
  for (int64_t i = 0; i < side.layers; ++i) {
    const Scope layer = side.scope / "layers" / i, own = layer / "self_attn", cross = layer / "encoder_attn";
    x = x + side.mix(own, attend(own, side.project(layer, x)));
    const Value normed = layer_norm(layer / "encoder_attn_layer_norm", x, epsilon);
    x = x + side.mix(cross, attend_to_memory(cross, normed, side.heads, side.audio_rows));
    x = x + side.mlp(layer, x);
  }
  return {
      language_head(root / "proj_out", side.scope / "embed_tokens.weight",
                    layer_norm(side.scope / "layer_norm", x, epsilon), read_size(config["vocab_size"], 51865),
                    config["tie_word_embeddings"].boolean_or(true)),
      limit, side.positions};
}

}  // namespace

Family whisper_family() {
  return {.name = "Whisper",
          .kinds = {{"whisper", "WhisperForConditionalGeneration", Task::transcription}},
          .describe = describe,
          .describe_audio = describe_audio,
          .other_weights = {"model.encoder.", "encoder.", "proj_out."},
          .examples = {"openai/whisper-base", "openai/whisper-large-v3-turbo"},
          .real_on_cpu = "openai/whisper-base",
          .real_on_emulator = "openai/whisper-tiny"};
}

}  // namespace sixfold
