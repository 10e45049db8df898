#pragma once

#include <cstdint>
#include <string_view>

#include "base/json_field.h"

namespace sixfold {

// docs/bundle-format.md describes the folder and its manifest.
inline constexpr int64_t bundle_format_version = 1;
inline constexpr std::string_view manifest_name = "sixfold.json";

bool is_bundle(const Path& folder);

// A folder whose manifest has a version that we read, and whose files are all there at their listed sizes.
class Bundle {
 public:
  explicit Bundle(const Path& folder);

  const Path& folder() const { return folder_; }
  const JsonField& manifest() const { return manifest_; }

  // The path of a file that the manifest lists. Any other name is an error.
  Path file(std::string_view name) const;

  // Compares each file with its checksum. A pass is remembered under SIXFOLD_HOME until a file changes.
  void check_contents(const Observer& observer) const;

  // Passes on what the compiler had to say about the model.
  void repeat_warnings(const Observer& observer) const;

  [[noreturn]] void fail(std::string_view problem) const;  // "the bundle <folder> is damaged: <problem>"
  static constexpr std::string_view damage_remedy =
      "copy or compile the bundle again ('sixfold rm MODEL' removes one from the cache)";

 private:
  Path folder_;
  JsonField manifest_;
};

// Makes a folder a bundle: writes the manifest with the format version and every file's size and checksum.
void write_manifest(const Path& folder, const Json& manifest);

}  // namespace sixfold
