#pragma once

#include <span>
#include <string_view>

#include "base/json_field.h"

namespace sixfold {

// The files that hold a model's tokenizer, chat template and generation defaults. A model has some of them.
// Bundles carry them unchanged, so this layer reads a checkpoint and a bundle alike.
std::span<const std::string_view> text_file_names();

// Whether a file at the top of a checkpoint is its licence or a notice that goes with it.
bool is_licence_file(std::string_view name);

// One of the JSON files above, or an empty object if the folder lacks it.
JsonField read_settings(const Path& folder, std::string_view name);

}  // namespace sixfold
