#include "compiler/output_folder.h"

#include <algorithm>
#include <array>

#include "base/text_file.h"
#include "bundle/bundle.h"
#include "checkpoint/voice_files.h"
#include "runtime/voice_model.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

bool is_carried_over(std::string_view name) {
  return std::ranges::count(text_file_names(), name) > 0 || is_licence_file(name);
}

std::optional<Bundle> open_if_undamaged(const Path& folder) {
  try {
    return Bundle(folder);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A damaged bundle cannot say, so there the name decides.
bool belongs_to_bundle(const std::optional<Bundle>& bundle, const std::string& name) {
  if (bundle) return bundle->manifest()["files"][name].present();
  const auto starts_name = [&](const char* stage) { return name.starts_with(stage); };
  return name == table_file || name == voice_file || name == lexicon_file || name == voice_card_file ||
         std::ranges::any_of(
             std::array{"audio.", "decoder.", "encoder.", "vision.", "text.", "flow.", "vocoder."},
             starts_name) ||
         is_carried_over(name);
}

}  // namespace

void require_replaceable(const Path& output) {
  if (!fs::exists(output)) return;
  const auto refuse = [&](const std::string& reason) {
    throw Error(Code::io, {.cause = cat("will not replace ", output, ": ", reason),
                           .remedy = "give -o a new or empty folder"});
  };
  if (!fs::is_directory(output)) refuse("it is a file");
  if (std::error_code gone; fs::equivalent(output, ".", gone))
    refuse("it is the current folder, and your shell would stay in the old one");
  if (fs::is_empty(output)) return;
  if (!is_bundle(output)) refuse("it is neither empty nor a bundle");
  const std::optional<Bundle> bundle = open_if_undamaged(output);
  for (const auto& entry : fs::directory_iterator(output)) {
    const std::string name = entry.path().filename().string();
    if (name != manifest_name && (entry.is_directory() || !belongs_to_bundle(bundle, name)))
      refuse(cat("it holds ", quote(name), ", which is no part of a bundle"));
  }
}

void copy_text_files(const Path& from, const Path& to) {
  const auto copy = [&](const Path& file, const Path& name) {
    FileWriter writer(to / name);
    writer.write(read_file(file, text_file_limit_bytes));
    writer.finish();
  };
  for (const auto& entry : fs::directory_iterator(from))
    if (entry.is_regular_file() && is_carried_over(entry.path().filename().string()))
      copy(entry.path(), entry.path().filename());
  if (fs::exists(from / tool_template_file)) copy(from / tool_template_file, bundled_tool_template_file);
}

}  // namespace sixfold
