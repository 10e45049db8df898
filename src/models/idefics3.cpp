// Hugging Face's Idefics3 (Laurençon et al., 2024) and SmolVLM (Marafioti et al., 2025): SigLIP over tiles,
// before Llama.

#include "models/family.h"

namespace sixfold {
namespace {

DecoderParts describe(const Scope& root, const JsonField& json) {
  require_one_of(json["text_config"]["model_type"], {"llama"});
  return describe_llama(find_text_part(root, json), json["tie_word_embeddings"].boolean_or(false));
}

VisionParts describe_vision(const Scope& root, const VisionSettings& files) {
  const auto& [config, images, tokenizer] = files;
  const SiglipTower tower(root / "model.vision_model", config["vision_config"],
                          {.hidden = 1152, .heads = 16, .patch = 32});
  PictureSettings settings = read_pixel_settings(images, Filter::lanczos);
  Tiling& tiling = settings.tiling;
  tiling.scheme = Tiling::Scheme::cover;
  tiling.tile = read_size(images["max_image_size"]["longest_edge"], 364);
  tiling.patch = tower.patch;
  tiling.merge = read_size(config["scale_factor"], 2);
  tiling.most_tiles = images["do_image_splitting"].boolean_or(true) ? 1024 : 1;
  if (images["do_resize"].boolean_or(true))
    tiling.longest_side = images["size"].present() ? read_size(images["size"]["longest_edge"]) : 1456;
  tower.require_tile(images["max_image_size"], tiling);

  const std::string around = "<fake_token_around_image>";
  settings.markers = {.placeholder = "<image>",
                      .tile = around + "<row_{row}_col_{column}>",
                      .row_end = "\n",
                      .overview = "\n" + around + "<global-img>",
                      .alone = around + "<global-img>",
                      .end = around};
  settings.token = read_token(config["image_token_id"], 128257);
  const Value rows = linear(root / "model.connector.modality_projection.proj", tower.grouped_rows(tiling),
                            read_size(config["text_config"]["hidden_size"]));
  return {rows, tower.positions, settings};
}

}  // namespace

Family idefics3_family() {
  return {.name = "Idefics3, SmolVLM",
          .kinds = {{"idefics3", "Idefics3ForConditionalGeneration"},
                    {"smolvlm", "SmolVLMForConditionalGeneration"}},
          .describe = describe,
          .describe_vision = describe_vision,
          .other_weights = {"model.vision_model.", "model.connector."},
          .examples = {"HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolVLM-500M-Instruct"},
          .real_on_cpu = "HuggingFaceTB/SmolVLM-256M-Instruct"};
}

}  // namespace sixfold
