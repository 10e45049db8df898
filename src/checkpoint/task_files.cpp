#include "checkpoint/task_files.h"

#include <array>

#include "checkpoint/checkpoint.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

// sentence-transformers once named this file after the family, and reads the first that it finds.
constexpr std::array sentence_length_files = {
    "sentence_bert_config.json",      "sentence_roberta_config.json", "sentence_distilbert_config.json",
    "sentence_camembert_config.json", "sentence_albert_config.json",  "sentence_xlm-roberta_config.json",
    "sentence_xlnet_config.json"};

}  // namespace

std::vector<SentenceModule> read_sentence_modules(const Path& folder) {
  std::vector<SentenceModule> modules;
  if (!fs::exists(folder / modules_file)) return modules;
  for (const JsonField& entry : read_settings(folder, modules_file).items()) {
    const std::string type = entry["type"].string(), path = entry["path"].string_or("");
    const std::string kind = type.substr(type.rfind('.') + 1);
    if (path.empty()) continue;  // The model itself.
    if (!is_safe_relative_path(path))
      entry["path"].fail(cat("names a folder outside the model's, ", quote(path)));
    modules.push_back({kind, path, read_settings(folder, path + "/config.json")});
  }
  return modules;
}

JsonField read_sentence_length(const Path& folder) {
  for (const char* name : sentence_length_files)
    if (fs::exists(folder / name)) return read_settings(folder, name);
  return read_settings(folder, sentence_length_files[0]);
}

std::vector<std::string> task_file_names(const Path& folder) {
  std::vector<std::string> names(sentence_length_files.begin(), sentence_length_files.end());
  for (const std::string_view name :
       {modules_file, sentence_settings_file, image_processor_file, processor_file})
    names.emplace_back(name);
  try {
    for (const SentenceModule& module : read_sentence_modules(folder))
      for (const std::string_view name : {std::string_view("config.json"), weights_file})
        names.push_back(cat(module.folder, "/", name));
  } catch (const Error&) {
    return names;  // Compiling will say what is wrong.
  }
  return names;
}

JsonField read_image_processor(const Path& folder) {
  const JsonField nested = read_settings(folder, processor_file)["image_processor"];
  return nested.present() || !fs::exists(folder / image_processor_file)
             ? nested
             : read_settings(folder, image_processor_file);
}

JsonField read_feature_extractor(const Path& folder) {
  return read_settings(folder, processor_file)["feature_extractor"].or_else(
      read_settings(folder, image_processor_file));
}

}  // namespace sixfold
