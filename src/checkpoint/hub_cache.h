#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace sixfold {

struct HubModel {
  std::string id;                 // "owner/name"
  std::string revision = "main";  // A branch, tag or commit.
};

// Nothing unless the text has the form "owner/name" or "name", with an optional "@revision".
std::optional<HubModel> parse_hub_model(std::string_view text);

// The cache that huggingface_hub uses too. It may not exist yet.
Path hub_cache_folder();
Path hub_token_file();  // Where its login command keeps the access token.

struct CachedModel {
  std::string id;
  Path folder;  // Of all its revisions.
  uint64_t bytes = 0;
  bool partial = false;  // A download of it is under way or was interrupted.
};

// Every model in the cache, whichever program downloaded it, by id.
std::vector<CachedModel> list_cached_models();

// Removes all revisions of a model. Returns the bytes freed, or nothing if it was not cached.
std::optional<uint64_t> remove_cached_model(std::string_view id, const Observer& observer);

}  // namespace sixfold
