// Liquid AI's LFM2-VL: SigLIP 2 over tiles of any shape (Tschannen et al., 2025), before LFM2.

#include "models/family.h"

namespace sixfold {
namespace {

DecoderParts describe(const Scope& root, const JsonField& json) {
  require_one_of(json["text_config"]["model_type"], {"lfm2"});
  return describe_lfm2(find_text_part(root, json),
                       json["tie_embedding"].or_else(json["tie_word_embeddings"]).boolean_or(true));
}

void read_tiling(const VisionSettings& files, int64_t patch, Tiling& tiling) {
  const JsonField& images = files.images;
  tiling.scheme = Tiling::Scheme::shape;
  tiling.tile = read_size(images["tile_size"], 512);
  tiling.patch = patch;
  tiling.merge = read_size(files.config["downsample_factor"], 2);
  require_one_of(images["encoder_patch_size"], {patch});
  require_one_of(images["downsample_factor"], {tiling.merge});
  if (tiling.tile % (patch * tiling.merge) != 0) images["tile_size"].fail("is no whole number of tokens");
  tiling.most_tiles = images["do_image_splitting"].boolean_or(true) ? read_size(images["max_tiles"], 10) : 1;
  tiling.fewest_tiles = read_size(images["min_tiles"], 2);
  tiling.has_overview = images["use_thumbnail"].boolean_or(true);
  tiling.fewest_tokens = read_size(images["min_image_tokens"], 64);
  tiling.most_tokens = read_size(images["max_image_tokens"], 256);
  tiling.tolerance = read_positive(images["max_pixels_tolerance"], 2);
}

Value project(const Scope& scope, const JsonField& config, Value x) {
  const bool bias = config["projector_bias"].boolean_or(true);
  if (config["projector_use_layernorm"].boolean_or(true))
    x = layer_norm(scope / "layer_norm", x, /*epsilon=*/1e-5);
  x = linear(scope / "linear_1", x, read_size(config["projector_hidden_size"], 2560), bias);
  x = read_activation(config["projector_hidden_act"], "gelu")(x);
  return linear(scope / "linear_2", x, read_size(config["text_config"]["hidden_size"]), bias);
}

VisionParts describe_vision(const Scope& root, const VisionSettings& files) {
  const SiglipTower tower(root / "model.vision_tower", files.config["vision_config"], {});
  PictureSettings settings = read_pixel_settings(files.images, Filter::bilinear);
  read_tiling(files, tower.patch, settings.tiling);
  const auto marker = [&](std::string_view key, std::string_view usual) {
    return files.tokenizer[key].string_or(usual);
  };
  settings.markers = {.placeholder = marker("image_token", "<image>"),
                      .start = marker("image_start_token", "<|image_start|>"),
                      .tile = "<|img_row_{row}_col_{column}|>",
                      .overview = marker("image_thumbnail_token", "<|img_thumbnail|>"),
                      .end = marker("image_end_token", "<|image_end|>")};
  settings.token = read_token(files.config["image_token_id"].or_else(files.config["image_token_index"]), 396);
  return {project(root / "model.multi_modal_projector", files.config, tower.grouped_rows(settings.tiling)),
          tower.positions, settings};
}

}  // namespace

Family lfm2_vl_family() {
  return {.name = "LFM2-VL",
          .kinds = {{"lfm2_vl", "Lfm2VlForConditionalGeneration"}},
          .describe = describe,
          .describe_vision = describe_vision,
          .other_weights = {"model.vision_tower.", "model.multi_modal_projector."},
          .examples = {"LiquidAI/LFM2-VL-450M", "LiquidAI/LFM2-VL-1.6B"}};
}

}  // namespace sixfold
