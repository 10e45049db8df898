// Google's Gemma 3 (Gemma Team, 2025): mostly sliding attention, and a norm on both sides of every block.
// EmbeddingGemma (Vera et al., 2025) is the same with attention both ways.

#include <algorithm>
#include <cmath>

#include "models/family.h"

namespace sixfold {
namespace {

struct Config {
  Trunk trunk;
  Heads heads;
  bool bias;
  double query_scale;
  int64_t window;
  std::vector<bool> slides;  // For each layer.
  Attends attends = Attends::over_cache;
};

// The larger checkpoints list only what differs from these defaults.
Config read_config(const JsonField& json) {
  require_one_of(json["hidden_activation"], {"gelu_pytorch_tanh"});
  require_one_of(json["attn_logit_softcapping"], {Json()});
  require_one_of(json["final_logit_softcapping"], {Json()});
  const Trunk trunk = read_trunk(json, {.hidden = 2304,
                                        .ffn = 9216,
                                        .layers = 26,
                                        .vocabulary = 262208,
                                        .context_limit = 131072,
                                        .tied = true});
  const int64_t pattern = read_size(json["sliding_window_pattern"], 6);
  return {.trunk = trunk,
          .heads = read_heads(json, {.queries = 8, .keys = 4, .size = 256}),
          .bias = json["attention_bias"].boolean_or(false),
          .query_scale = 1 / std::sqrt(read_positive(json["query_pre_attn_scalar"], 256)),
          .window = read_size(json["sliding_window"], 4096),
          .slides = read_layer_kinds(json, trunk.layers, "sliding_attention",
                                     [&](int64_t layer) { return (layer + 1) % pattern != 0; })};
}

// Each kind of layer has its own. In the old spelling, rope_scaling is for the global ones alone.
Rope read_angles(const JsonField& json, bool sliding, int64_t head_size) {
  if (json["rope_parameters"]["rope_type"].or_else(json["rope_parameters"]["rope_theta"]).present())
    json["rope_parameters"].fail("should have an entry for each kind of layer");
  const JsonField own = json["rope_parameters"][sliding ? "sliding_attention" : "full_attention"];
  const JsonField parameters = sliding ? own : json["rope_scaling"].or_else(own);
  const JsonField theta = parameters["rope_theta"]
                              .or_else(own["rope_theta"])
                              .or_else(json[sliding ? "rope_local_base_freq" : "rope_theta"]);
  return scaled_rope(json, parameters, head_size, read_positive(theta, sliding ? 1e4 : 1e6));
}

// The residual starts as the embedding times sqrt(hidden), and grows far past fp16's range. Only norms read
// it, so the graph holds it divided by sqrt(hidden), and by this power of two. No block can then add more to
// a channel than its last norm's gain, so no text can make it overflow.
double further_divisor(const Scope& model, const Trunk& trunk) {
  constexpr double room = 32768;
  std::vector<double> most(trunk.hidden);
  for (int64_t i = 0; i < trunk.layers; ++i)
    for (const char* norm : {"post_attention_layernorm", "post_feedforward_layernorm"}) {
      const std::vector<float> weight = (model / "layers" / i / norm / "weight").values(trunk.hidden);
      for (int64_t channel = 0; channel < trunk.hidden; ++channel)
        most[channel] += std::abs(1 + weight[channel]);
    }
  return std::exp2(std::ceil(std::log2(std::max(1.0, std::ranges::max(most) / room))));
}

// The norms that read the divided residual, and those that write to it.
struct Residual {
  double epsilon;
  double divisor;

  Value read(const Scope& norm, Value x) const { return offset_norm(norm, x, epsilon / (divisor * divisor)); }
  Value write(const Scope& norm, Value x) const { return offset_norm(norm, x, epsilon, 1 / divisor); }
};

Value self_attention(const Scope& scope, const Config& c, Value x, Value table, int64_t window) {
  Qkv qkv = project_heads(scope, x, c.heads, c.bias);
  qkv.q = offset_norm(scope / "q_norm", qkv.q, c.trunk.epsilon);
  qkv.k = offset_norm(scope / "k_norm", qkv.k, c.trunk.epsilon);
  const Value mixed = attend(scope, rotate(qkv, table), c.attends, c.query_scale, window);
  return linear(scope / "o_proj", mixed, c.trunk.hidden, c.bias);
}

Value geglu(const Scope& scope, const Config& c, Value x) {
  GatedMlp mlp = GatedMlp::in(scope, c.trunk.ffn);
  mlp.activation = gelu;
  return gated_mlp(mlp, x);
}

Value states(const Scope& model, const JsonField& json, const Config& c) {
  const Trunk& trunk = c.trunk;
  const double further = further_divisor(model, trunk);
  const Residual residual{trunk.epsilon, std::sqrt(static_cast<double>(trunk.hidden)) * further};

  Value x = model.builder().input("embeddings", {tokens_axis, trunk.hidden});
  if (further > 1)
    x = x * (model / "embed_scale").computed(std::vector(trunk.hidden, static_cast<float>(1 / further)));
  const Value global = rope_table(model / "rotary_emb", read_angles(json, /*sliding=*/false, c.heads.size));
  const Value local =
      rope_table(model / "rotary_emb_local", read_angles(json, /*sliding=*/true, c.heads.size));
  for (int64_t i = 0; i < trunk.layers; ++i) {
    const Scope layer = model / "layers" / i;
    Value h = residual.read(layer / "input_layernorm", x);
    h = self_attention(layer / "self_attn", c, h, c.slides[i] ? local : global, c.slides[i] ? c.window : 0);
    x = x + residual.write(layer / "post_attention_layernorm", h);
    h = geglu(layer / "mlp", c, residual.read(layer / "pre_feedforward_layernorm", x));
    x = x + residual.write(layer / "post_feedforward_layernorm", h);
  }
  return residual.read(model / "norm", x);
}

DecoderParts describe(const Scope& root, const JsonField& whole) {
  const auto [json, model, head] = find_text_part(root, whole);
  require_one_of(json["use_bidirectional_attention"], {false});
  const Config c = read_config(json);
  const bool tied = whole["tie_word_embeddings"].boolean_or(c.trunk.tied);
  return {language_head(head, model / "embed_tokens" / "weight", states(model, json, c), c.trunk.vocabulary,
                        tied),
          c.trunk.context_limit};
}

TextEncoderParts describe_encoder(const Scope& root, const JsonField& json) {
  Config c = read_config(json);
  const bool both_ways = json["use_bidirectional_attention"].boolean_or(false);
  c.attends = both_ways ? Attends::to_all_rows : Attends::to_earlier_rows;
  if (both_ways) c.window = c.window / 2 + 1;  // Half of it lies on each side.
  const Scope model = find_prefix(root, {"", "model"}, "norm.weight"), words = model / "embed_tokens.weight";
  words.weight({c.trunk.vocabulary, c.trunk.hidden});
  return {states(model, json, c), c.trunk.context_limit, words};
}

// The mean of each token's patches, a norm, and a matrix that is stored transposed.
Value project_patches(const Scope& projector, const SiglipTower& tower, Value grouped, int64_t outputs) {
  const int64_t count = grouped.size(-1) / tower.hidden;
  Value sum = slice(grouped, -1, 0, tower.hidden);
  for (int64_t i = 1; i < count; ++i) sum = sum + slice(grouped, -1, i * tower.hidden, tower.hidden);
  const Value normed =
      offset_norm(projector / "mm_soft_emb_norm", sum, tower.epsilon * static_cast<double>(count * count));
  const std::vector<float> stored =
      (projector / "mm_input_projection_weight").values({tower.hidden, outputs});
  std::vector<float> matrix(stored.size());
  for (int64_t i = 0; i < std::ssize(stored); ++i)
    matrix[i % outputs * tower.hidden + i / outputs] = stored[i];
  const Value rows = linear(projector / "projection", normed,
                            (projector / "matrix").computed({outputs, tower.hidden}, std::move(matrix)));
  // The decoder's graph takes embeddings before they are multiplied by sqrt(hidden).
  return rows *
         (projector / "unscale").computed(std::vector(outputs, 1 / std::sqrt(static_cast<float>(outputs))));
}

VisionParts describe_vision(const Scope& root, const VisionSettings& files) {
  const Scope model = find_prefix(root, {"", "model"}, "multi_modal_projector.mm_input_projection_weight");
  const SiglipTower tower(model / "vision_tower", files.config["vision_config"], {});
  require_one_of(files.images["do_resize"], {true});
  PictureSettings settings = read_pixel_settings(files.images, Filter::bilinear);
  const JsonField size = files.images["size"];
  const int64_t tokens = read_size(files.config["mm_tokens_per_image"], 256),
                tokens_a_side = std::llround(std::sqrt(tokens));
  if (tokens_a_side * tokens_a_side != tokens || tower.side % tokens_a_side != 0)
    files.config["mm_tokens_per_image"].fail(
        cat("comes to ", tokens, ", which are no square that divides the tower's patches"));
  settings.tiling.tile = read_size(size["height"], 224);
  require_one_of(size["width"], {settings.tiling.tile});
  settings.tiling.patch = tower.patch;
  settings.tiling.merge = tower.side / tokens_a_side;
  tower.require_tile(size, settings.tiling);
  const std::string begin = files.tokenizer["boi_token"].string_or("<start_of_image>");
  settings.markers = {.placeholder = begin,
                      .start = "\n\n" + begin,
                      .end = files.tokenizer["eoi_token"].string_or("<end_of_image>") + "\n\n"};
  settings.token =
      read_token(files.config["image_token_index"].or_else(files.config["image_token_id"]), 262144);
  settings.both_ways = true;
  const int64_t outputs = read_size(files.config["text_config"]["hidden_size"], 2304);
  return {
      project_patches(model / "multi_modal_projector", tower, tower.grouped_rows(settings.tiling), outputs),
      tower.positions, settings};
}

}  // namespace

Family gemma3_family() {
  return {.name = "Gemma 3, EmbeddingGemma",
          .kinds = {{"gemma3_text", "Gemma3ForCausalLM"},
                    {"gemma3", "Gemma3ForConditionalGeneration"},
                    {"gemma3_text", "Gemma3TextModel", Task::embedding}},
          .describe = describe,
          .describe_encoder = describe_encoder,
          .describe_vision = describe_vision,
          .other_weights = {"vision_tower.", "multi_modal_projector.", "model.vision_tower.",
                            "model.multi_modal_projector."},
          .examples = {"google/gemma-3-270m-it", "google/gemma-3-1b-it", "google/gemma-3-4b-it",
                       "google/embeddinggemma-300m"}};
}

}  // namespace sixfold
