#include "checkpoint/adapter_names.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace sixfold {
namespace {

// Transformers' names for the language model inside a multimodal one. Only the first holds the head too.
constexpr std::string_view old_nesting = "language_model.";
constexpr std::array<std::string_view, 3> nestings = {old_nesting, "model.language_model.",
                                                      "model.text_model."};

std::string_view nesting_of(std::string_view name) {
  for (const std::string_view nesting : nestings)
    if (name.starts_with(nesting)) return nesting;
  return {};
}

std::string plain_name(std::string_view name) {
  const std::string_view nesting = nesting_of(name);
  return cat(nesting.empty() || nesting == old_nesting ? "" : "model.", name.substr(nesting.size()));
}

bool cut_out(std::string& text, std::string_view piece) {
  const size_t at = text.find(piece);
  if (at != std::string::npos) text.erase(at, piece.size());
  return at != std::string::npos;
}

// Of a tower or a projector, without what only some versions of Transformers have.
std::string plain_name_in_part(std::string name) {
  if (name.starts_with("model.")) cut_out(name, "model.");
  if (name.starts_with("vision_tower.vision_model.")) cut_out(name, "vision_model.");
  return name;
}

// PEFT leaves it in "mlp.modules_to_save.NAME.up_proj.bias", though not in "norm.modules_to_save.weight".
void cut_out_adapter_name(std::string& name) {
  constexpr std::string_view wrapper = ".modules_to_save.";
  const size_t at = name.find(wrapper);
  if (at == std::string::npos) return;
  const size_t start = at + wrapper.size();
  if (const size_t end = name.find('.', start); end != std::string::npos) name.erase(start, end + 1 - start);
}

}  // namespace

std::string_view unwrapped(std::string_view tensor) {
  constexpr std::string_view wrapper = "base_model.model.";
  return tensor.starts_with(wrapper) ? tensor.substr(wrapper.size()) : tensor;
}

bool is_nested(std::string_view name) { return !nesting_of(name).empty(); }

bool is_in_language_model(std::string_view name) { return is_nested(name) || name.starts_with("lm_head."); }

std::string part_of(std::string_view name) {
  if (name.starts_with("model.")) name.remove_prefix(6);
  return std::string(name.substr(0, name.find('.')));
}

WholeWeight without_wrappers(std::string name) {
  cut_out(name, ".base_layer");
  cut_out(name, ".token_adapter");
  cut_out_adapter_name(name);
  const bool is_original = cut_out(name, ".original_module");
  const bool is_copy = cut_out(name, ".modules_to_save");
  return {std::move(name), is_original, is_copy};
}

BaseNames::BaseNames(const std::vector<std::string>& names) {
  const auto nested = std::ranges::find_if(names, is_nested);
  if (nested != names.end()) nesting_ = nesting_of(*nested);
  for (const std::string& name : names) {
    if (nesting_.empty() || is_in_language_model(name)) {
      own_names_[plain_name(name)] = name;
    } else {
      other_parts_.insert(part_of(name));
      own_names_[plain_name_in_part(name)] = name;
    }
  }
}

std::string BaseNames::own_name(const std::string& plain) const {
  if (contains(plain)) return own_names_.at(plain);
  if (nesting_.empty() || nesting_ == old_nesting) return cat(nesting_, plain);
  return plain.starts_with("lm_head.") ? plain : cat(nesting_, plain.substr(plain.find('.') + 1));
}

bool BaseNames::is_in_other_part(std::string_view name) const { return other_parts_.contains(part_of(name)); }

std::string BaseNames::paired_with(const std::string& adapters_name) const {
  if (is_in_other_part(adapters_name)) return plain_name_in_part(adapters_name);
  std::string plain = plain_name(adapters_name);
  // An encoder is trained without the head that its base may have been saved with.
  for (const std::string_view prefix : {"", "model.", "bert.", "roberta.", "mpnet."})
    if (contains(cat(prefix, plain))) return cat(prefix, plain);
  return plain;
}

}  // namespace sixfold
