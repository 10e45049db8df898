#include "backends/qnn/lower/tuning.h"

#include <algorithm>

#include "base/paths.h"

namespace sixfold::qnn {
namespace {

AttentionForm read_form(const JsonField& field) {
  if (field.string() == "query_head") return AttentionForm::query_head;
  if (field.string() != "cached_head") field.fail("is neither query_head nor cached_head");
  return AttentionForm::cached_head;
}

Blocking read_blocking(const JsonField& field) {
  const std::vector<int64_t> sizes = field.integers(0, 1 << 30);
  if (sizes.size() != 3 || std::ranges::any_of(sizes, [](int64_t size) { return size % 32 != 0; }))
    field.fail("is not three multiples of 32: queries, rows and columns");
  return {sizes[0], sizes[1], sizes[2]};
}

void set_field(Tuning& tuning, const std::string& key, const JsonField& field) {
  if (key == "one_row_attention") {
    tuning.one_row_attention = read_form(field);
  } else if (key == "tile_attention") {
    tuning.tile_attention = read_form(field);
  } else if (key == "wide_attention") {
    tuning.wide_attention = read_form(field);
  } else if (key == "tile_rows") {
    tuning.tile_rows = field.integer(2, 64);
  } else if (key == "wide_rows") {
    tuning.wide_rows = field.integer(256, 2048);
  } else if (key == "encoder_rows") {
    tuning.encoder_rows = field.integer(32, 4096);
  } else if (key == "text_blocking") {
    tuning.text_blocking = read_blocking(field);
  } else if (key == "tower_blocking") {
    tuning.tower_blocking = read_blocking(field);
  } else if (key == "audio_blocking") {
    tuning.audio_blocking = read_blocking(field);
  } else if (key == "widest_linear") {
    tuning.widest_linear = field.integer(32, 1 << 24);
  } else if (key == "widest_tower_linear") {
    tuning.widest_tower_linear = field.integer(32, 1 << 24);
  } else if (key == "vtcm_mb") {
    tuning.vtcm_mb = static_cast<uint32_t>(field.integer(1, 1024));
  } else if (key == "optimisation_level") {
    tuning.optimisation_level = static_cast<uint32_t>(field.integer(1, 3));
  } else if (key == "p_point") {
    tuning.p_point = static_cast<uint32_t>(field.integer(0, 1024));
  } else if (key == "extra_copies_mb") {
    tuning.extra_copies_mb = field.integer(0, 1 << 20);
  } else if (key == "domain_mb") {
    tuning.domain_mb = field.integer(0, 1 << 20);
  } else if (key == "graph_options") {
    for (const JsonField& option : field.items()) {
      const std::vector<int64_t> words = option.integers(0, UINT32_MAX);
      if (words.size() != 2) option.fail("is not a kind and a value");
      tuning.graph_options.emplace_back(words[0], words[1]);
    }
  } else {
    field.fail("is no setting");
  }
}

}  // namespace

Tuning Tuning::choose(bool integer_activations) {
  Tuning tuning;
  if (integer_activations) tuning.one_row_attention = tuning.tile_attention = AttentionForm::cached_head;
  if (const std::optional<std::string> text = environment(tuning_variable)) {
    const JsonField settings(Json::parse(*text, tuning_variable, Code::invalid_argument), tuning_variable,
                             Code::invalid_argument, "unset it, or see docs/performance.md for its settings");
    for (const auto& [key, field] : settings.members()) set_field(tuning, key, field);
  }
  return tuning;
}

}  // namespace sixfold::qnn
