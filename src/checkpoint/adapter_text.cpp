// Which of the adapter's and the base's small files the merged model takes.

#include <algorithm>

#include "base/text_file.h"
#include "checkpoint/adapter.h"
#include "checkpoint/task_files.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

constexpr std::string_view tokenizer_settings = "tokenizer_config.json";

std::string contents_of(const Path& file) { return read_file(file, text_file_limit_bytes); }

void copy_if_present(const Path& from, std::string_view name, const Path& output) {
  if (!fs::is_regular_file(from / name)) return;
  create_folders((output / name).parent_path());
  write_file_atomically(output / name, contents_of(from / name));
}

bool has_template(const Path& folder) {
  return fs::exists(folder / "chat_template.jinja") || fs::exists(folder / "chat_template.json") ||
         read_settings(folder, tokenizer_settings)["chat_template"].present();
}

// The template may lie among the tokenizer's settings, and the two may come from different folders.
void move_template(const Path& from, const Path& output) {
  const JsonField source = read_settings(from, tokenizer_settings)["chat_template"];
  const JsonField settings = read_settings(output, tokenizer_settings);
  if (!source.present() && !settings["chat_template"].present()) return;
  Json changed = settings.value();
  changed.set("chat_template", source.present() ? source.value() : Json());
  write_file_atomically(output / tokenizer_settings, changed.dump(/*indent=*/1));
}

// Both licences apply to the merged weights.
void copy_licences(const Path& adapter, const Path& base, const Path& output) {
  for (const std::string& name : list_file_names(adapter))
    if (is_licence_file(name)) copy_if_present(adapter, name, output);
  for (const std::string& name : list_file_names(base)) {
    if (!is_licence_file(name) || !fs::is_regular_file(base / name)) continue;
    const std::string text = contents_of(base / name);
    Path copy = output / name;
    while (fs::exists(copy) && contents_of(copy) != text)
      copy.replace_filename(cat(copy.stem(), "-base", copy.extension()));
    write_file_atomically(copy, text);
  }
}

}  // namespace

void combine_text_files(const Path& adapter, const Path& base, const Path& output) {
  const auto owner_of = [&](std::string_view name) -> const Path& {
    return fs::exists(adapter / name) ? adapter : base;
  };
  const Path& settings_owner = owner_of(tokenizer_settings);
  const Path& template_owner = has_template(adapter) ? adapter : base;
  const auto source_of = [&](std::string_view name) -> const Path& {
    if (name == "config.json") return base;  // A trainer's copy may describe a quantised base.
    if (name.find("chat_template") != std::string_view::npos || name.ends_with(".jinja"))
      return template_owner;
    // The base's would override the special tokens in the adapter's settings.
    const bool lists_tokens = name == "special_tokens_map.json" || name == "added_tokens.json";
    if (lists_tokens && settings_owner == adapter) return adapter;
    return owner_of(name);
  };
  for (const std::string_view name : text_file_names()) copy_if_present(source_of(name), name, output);
  // A processor's settings may be in either of two files, so both come from one place.
  const bool has_processor =
      read_image_processor(adapter).present() || !read_feature_extractor(adapter).value().as_object().empty();
  const auto task_source_of = [&](std::string_view name) -> const Path& {
    if (name == processor_file || name == image_processor_file) return has_processor ? adapter : base;
    const bool is_in_module = name.find('/') != std::string_view::npos;
    return owner_of(is_in_module ? modules_file : name);
  };
  for (const std::string& name : task_file_names(owner_of(modules_file)))
    copy_if_present(task_source_of(name), name, output);
  if (template_owner != settings_owner) move_template(template_owner, output);
  copy_licences(adapter, base, output);
}

}  // namespace sixfold
