#pragma once

// An adapter and its base may spell one weight differently, so the two are paired by its plain name: the one
// that it would have in a model of text alone.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

std::string_view unwrapped(std::string_view tensor);  // Without the start that PEFT gives every name.

bool is_nested(std::string_view name);             // Below the language model of a multimodal one.
bool is_in_language_model(std::string_view name);  // That, or its head.

// "vision_tower", for "model.vision_tower.encoder..." and "vision_tower.encoder..." alike.
std::string part_of(std::string_view name);

struct WholeWeight {
  std::string name;
  bool is_original;  // It was wrapped as the base's own.
  bool is_copy;      // It was wrapped as one that is trained apart.
};
WholeWeight without_wrappers(std::string name);

class BaseNames {
 public:
  explicit BaseNames(const std::vector<std::string>& names);

  // The base's own spellings, by plain name.
  const std::map<std::string, std::string>& all() const { return own_names_; }
  bool contains(const std::string& plain) const { return own_names_.contains(plain); }
  std::string own_name(const std::string& plain) const;  // Also of a tied weight, which the base leaves out.

  bool is_in_other_part(std::string_view name) const;               // In a tower or a projector.
  std::string paired_with(const std::string& adapters_name) const;  // The plain name.

 private:
  std::string_view nesting_;  // Empty for a model of text alone.
  std::set<std::string> other_parts_;
  std::map<std::string, std::string> own_names_;
};

}  // namespace sixfold
