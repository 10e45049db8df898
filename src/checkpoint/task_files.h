#pragma once

// The files, beside those of the text and the weights, that say what a model's results, pictures and audio
// are.

#include <string>
#include <vector>

#include "base/json_field.h"

namespace sixfold {

inline constexpr std::string_view modules_file = "modules.json";
inline constexpr std::string_view sentence_settings_file = "config_sentence_transformers.json";
inline constexpr std::string_view image_processor_file = "preprocessor_config.json";
inline constexpr std::string_view processor_file = "processor_config.json";

// A step of sentence-transformers, after the model itself.
struct SentenceModule {
  std::string kind;    // "Pooling"
  std::string folder;  // "1_Pooling". A checkpoint has its weights under this prefix.
  JsonField config;    // An empty object if it has none.
};
std::vector<SentenceModule> read_sentence_modules(const Path& folder);

JsonField read_sentence_length(const Path& folder);  // sentence_bert_config.json, under any of its names.

// Those that the folder may have. The modules' own come last, and only once it has a sound modules.json.
std::vector<std::string> task_file_names(const Path& folder);

// The image processor's settings, wherever they are saved. Not present() if there are none.
JsonField read_image_processor(const Path& folder);
// Likewise for audio, but an empty object if there are none.
JsonField read_feature_extractor(const Path& folder);

}  // namespace sixfold
