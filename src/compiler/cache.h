#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile.h"

// The bundles that are compiled on first use. Under SIXFOLD_HOME:
//
//   bundles/<slot>/source.json    one slot for each model and set of options
//   bundles/<slot>/<stamp>/       its bundle, named for the state of the checkpoint's files
//   locks/<slot>                  held while the slot changes
namespace sixfold {

struct PreparedBundle {
  Bundle bundle;
  bool compiled_now = false;
};

// The bundle of a Hugging Face id or a checkpoint folder, downloaded and compiled if need be, with its
// contents checked. Safe in several processes at once.
PreparedBundle prepare_bundle(std::string_view model, const CompileOptions& options,
                              const Observer& observer);

struct CachedBundle {
  std::string source;   // The Hugging Face id, or the checkpoint's absolute path.
  std::string options;  // For people: "emulator for sm8850, w8, context 4096".
  Path folder;
  uint64_t bytes = 0;
};

// The finished ones, by source.
std::vector<CachedBundle> list_cached_bundles();

struct Removed {
  int64_t count = 0;
  uint64_t bytes = 0;
};

// Removes what was compiled from an id or a folder, finished or not, or the one cached bundle at this path.
// It touches nothing outside the cache.
Removed remove_cached_bundles(std::string_view model, const Observer& observer);

}  // namespace sixfold
