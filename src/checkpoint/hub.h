#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json_field.h"
#include "checkpoint/hub_cache.h"

namespace sixfold {

struct FetchOptions {
  bool weights = true;         // False for the configuration, tokenizer and template alone.
  bool refresh = false;        // Asks the hub for the latest commit even if the model is cached.
  bool base_is_named = false;  // Of a repository with both an adapter and whole weights, takes the adapter.
  // Sees config.json before any weights are downloaded, and throws to refuse the model.
  std::function<void(const JsonField& config)> vet_config;
  // Whether such a model may depend on its task files, which another program's download can lack.
  std::function<bool(const JsonField& config)> needs_task_files;
};

// The checkpoint or adapter folder of "owner/name" or "owner/name@revision" in the Hugging Face cache, after
// downloading what it lacks. A cached model needs no network. docs/downloads.md lists the environment
// variables.
Path fetch_model(std::string_view model, const FetchOptions& options, const Observer& observer);

}  // namespace sixfold
