#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/hub.h"

// What a user means by MODEL: a folder on this machine if there is one, else a Hugging Face id.
namespace sixfold {

// What a fine-tune is merged from.
struct FineTune {
  Path adapter;
  Path base;
  std::string base_name;  // Its Hugging Face id, or its absolute path.
  bool base_from_hub = false;
  std::string stamps;  // Of the files of both, from before they were merged.
};

struct CheckpointLocation {
  Path folder;       // Or a voice's ONNX file.
  std::string name;  // The Hugging Face id, or the folder's own name.
  bool from_hub = false;
  std::optional<FineTune> fine_tune;
  std::shared_ptr<const StagedFolder> scratch;  // Owns `folder`, where that was made for a fine-tune.
};

struct LocateOptions {
  std::string base;      // Replaces the base that an adapter names.
  bool refresh = false;  // Asks the hub for the latest commit even if the model is cached.
};

// A hash of samples of its weights' files. It tells two checkpoints of one name apart, on any machine.
std::string fingerprint_of(const CheckpointLocation& checkpoint);

bool names_local_path(std::string_view model);

// The id, unless the text can only be a path: a mistyped "./model" is never sent to the hub.
std::optional<HubModel> as_hub_model(std::string_view model);

// A checkpoint with its weights. A download is refused before the weights if the family is unknown. An
// adapter is merged, into a folder that lasts as long as the result and its copies.
CheckpointLocation locate_checkpoint(std::string_view model, const Observer& observer,
                                     const LocateOptions& options = {});

// The same without the merging, which is slow: enough for a cache's key. A fine-tune's folder is then its
// base's.
CheckpointLocation locate_unmerged(std::string_view model, const Observer& observer,
                                   const LocateOptions& options = {});

// Runs a request to the hub about MODEL. Its failure allows that MODEL may be a mistyped path.
void ask_hub_about(std::string_view model, const std::function<void()>& request);

// A checkpoint of any family, for its tokenizer and template. It may have no weights.
CheckpointLocation locate_text_files(std::string_view model, const Observer& observer,
                                     const LocateOptions& options);

}  // namespace sixfold
