#include "compiler/locate.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <set>

#include "base/hash.h"
#include "bundle/task.h"
#include "checkpoint/adapter.h"
#include "checkpoint/voice_files.h"
#include "compiler/fine_tune.h"
#include "compiler/locate_bundle.h"
#include "models/registry.h"

namespace sixfold {
namespace {

constexpr std::string_view model_remedy =
    "check the spelling; MODEL is a checkpoint or LoRA folder, a bundle, or a Hugging Face id such as "
    "HuggingFaceTB/SmolLM2-135M-Instruct";

Path local_folder(std::string_view model) {
  // Checkpoint explains what is wrong with a GGUF or any other file.
  return fs::is_directory(model) ? Path(model) : Checkpoint(model).folder();
}

bool may_be_mistyped_path(std::string_view model) {
  const Path parent = Path(model).parent_path();
  return parent.empty() || names_local_path(parent.string());
}

Path download(std::string_view model, const FetchOptions& options, const Observer& observer) {
  if (!as_hub_model(model))
    throw Error(Code::not_found,
                {.cause = cat("there is no folder ", quote(model)), .remedy = std::string(model_remedy)});
  Path folder;
  ask_hub_about(model, [&] { folder = fetch_model(model, options, observer); });
  return folder;
}

[[noreturn]] void fail_compiled(std::string_view model) {
  throw Error(Code::invalid_argument,
              {.cause = cat(model, " is a compiled bundle, and this needs a checkpoint"),
               .remedy = "name the Hugging Face id or the folder that the bundle was compiled from"});
}

bool needs_task_files(const JsonField& config) {
  const Family& family = find_family(config);
  return family.describe_encoder != nullptr ||
         (family.describe_vision != nullptr && config["vision_config"].present());
}

std::optional<CheckpointLocation> locate_voice(std::string_view model, bool refresh,
                                               const Observer& observer) {
  if (const std::optional<HubVoice> voice = names_local_path(model) ? std::nullopt : parse_hub_voice(model))
    return CheckpointLocation{fetch_voice(*voice, refresh, observer), std::string(model), /*from_hub=*/true};
  const std::optional<Path> file = find_local_voice(model);
  if (!file) return std::nullopt;
  if (!names_local_path(file->string())) throw file_error("read", *file, ENOENT);
  return CheckpointLocation{*file, file->stem().string()};
}

// A checkpoint or an adapter.
CheckpointLocation locate_folder(std::string_view model, const FetchOptions& options,
                                 const Observer& observer) {
  if (names_local_path(model)) {
    if (options.weights && names_bundles(model, observer)) fail_compiled(model);
    Path folder = local_folder(model);
    std::string name = fs::canonical(folder).filename().string();
    return {.folder = std::move(folder), .name = std::move(name)};
  }
  try {
    return {.folder = download(model, options, observer), .name = std::string(model), .from_hub = true};
  } catch (const Error& error) {
    if (options.weights && error.code() == Code::bad_checkpoint && names_bundles(model, observer))
      fail_compiled(model);
    throw;
  }
}

CheckpointLocation locate_with_base(std::string_view model, bool weights, const LocateOptions& options,
                                    const Observer& observer) {
  if (const std::optional<CheckpointLocation> voice = locate_voice(model, options.refresh, observer)) {
    if (!weights) require_task(model, task::text_to_speech, task::text_generation);
    if (!options.base.empty())
      throw Error(Code::invalid_argument,
                  {.cause = cat("--base is for a LoRA adapter, and ", model, " is a voice"),
                   .remedy = "leave --base out"});
    return *voice;
  }
  FetchOptions fetch{.weights = weights,
                     .refresh = options.refresh,
                     .base_is_named = !options.base.empty(),
                     .vet_config = find_family,
                     .needs_task_files = needs_task_files};
  CheckpointLocation found = locate_folder(model, fetch, observer);
  const std::vector<std::string> names = list_file_names(found.folder);
  if (!is_adapter(names, fetch.base_is_named)) {
    if (fetch.base_is_named)
      throw Error(Code::invalid_argument,
                  {.cause = cat("--base is for a LoRA adapter, and ", model, " has no ", adapter_config_file),
                   .remedy = "leave --base out, or name the adapter as MODEL"});
    if (weights && fs::exists(found.folder / adapter_config_file))
      observer.notice(cat(model,
                          " has whole weights, so the adapter beside them is not used. To merge it, name its "
                          "base with --base."));
    return found;
  }
  if (weights) {  // Before the base's long download.
    require_mergeable(found.folder);
    require_adapter_weights(model, names);
  }
  fetch.base_is_named = false;
  found.fine_tune = locate_base(found.folder, options.base, [&](std::string_view base) {
    CheckpointLocation located = locate_folder(base, fetch, observer);
    if (is_adapter(list_file_names(located.folder), /*base_is_named=*/false))
      throw Error(Code::unsupported,
                  {.cause = "it is an adapter too",
                   .remedy = "merge that one in PEFT, with merge_and_unload, and save it"});
    if (weights) find_family(Checkpoint(located.folder).config());
    return located;
  });
  found.folder = found.fine_tune->base;
  return found;
}

}  // namespace

void ask_hub_about(std::string_view model, const std::function<void()>& request) {
  try {
    request();
  } catch (const Error& error) {
    const bool unreachable = error.code() == Code::not_found || error.code() == Code::network;
    if (!unreachable || !may_be_mistyped_path(model)) throw;
    throw Error(error.code(), {.cause = cat("there is no folder ", quote(model),
                                            ", and it failed as a Hugging Face id: ", error.cause()),
                               .remedy = cat("check the path; or, if it is an id, ", error.remedy())});
  }
}

std::string fingerprint_of(const CheckpointLocation& checkpoint) {
  constexpr uint64_t samples = 256;
  std::set<Path> files;
  if (!fs::is_directory(checkpoint.folder))
    files.insert(checkpoint.folder);
  else
    for (const auto& entry : fs::directory_iterator(checkpoint.folder))
      if (entry.is_regular_file() && entry.path().extension() == ".safetensors") files.insert(entry.path());
  Sha256 hash;
  std::array<char, 4096> sample{};
  for (const Path& path : files) {
    const uint64_t size = fs::file_size(path), step = std::max<uint64_t>(size / samples, sample.size());
    std::ifstream file(path, std::ios::binary);
    for (uint64_t at = 0; at < size; at += step) {
      file.seekg(static_cast<std::streamoff>(at)).read(sample.data(), sample.size());
      hash.update(std::as_bytes(std::span(sample).first(file.gcount())));
    }
  }
  return hash.hex().substr(0, 16);
}

bool names_local_path(std::string_view model) {
  std::error_code absent;
  return fs::exists(model, absent);
}

std::optional<HubModel> as_hub_model(std::string_view model) {
  const std::string ending = to_lower(Path(model).extension().string());
  const bool is_path = model.starts_with('.') || model.starts_with('/') || model.starts_with('~') ||
                       model.ends_with('/') || ending == ".gguf" || ending == ".safetensors" ||
                       ending == ".json" || ending == ".onnx";
  return is_path || names_local_path(model) ? std::nullopt : parse_hub_model(model);
}

CheckpointLocation locate_checkpoint(std::string_view model, const Observer& observer,
                                     const LocateOptions& options) {
  return merge_fine_tune(locate_unmerged(model, observer, options), observer);
}

CheckpointLocation locate_unmerged(std::string_view model, const Observer& observer,
                                   const LocateOptions& options) {
  return locate_with_base(model, /*weights=*/true, options, observer);
}

CheckpointLocation locate_text_files(std::string_view model, const Observer& observer,
                                     const LocateOptions& options) {
  return merge_text_files(locate_with_base(model, /*weights=*/false, options, observer));
}

}  // namespace sixfold
