#include "compiler/prepare.h"

#include "bundle/task.h"
#include "compiler/encoder_source.h"
#include "compiler/fine_tune.h"
#include "compiler/fit.h"

namespace sixfold {
namespace {

Bundle compile_once(const CheckpointLocation& checkpoint, const CompileOptions& options,
                    const Observer& observer) {
  const auto compile = [&](const Path& folder) {
    const CheckpointLocation merged = merge_fine_tune(checkpoint, observer);
    observer.notice(
        cat("Compiling ", checkpoint.name, " for ", name_of(options.device), "; later runs reuse it"));
    compile_bundle(merged, options, folder, observer);
  };
  return find_or_make(checkpoint, {Shelf::bundles, describe_options(options)}, compile, observer);
}

}  // namespace

Bundle prepare_bundle(std::string_view model, const LocateOptions& where, const CompileOptions& options,
                      const Observer& observer, std::string_view task) {
  describe_options(options);  // First, for it refuses bad ones at once.
  const CheckpointLocation checkpoint = locate_unmerged(model, observer, where);
  if (!task.empty()) require_task(checkpoint.name, name_of(find_task(checkpoint)), task);
  return compile_once(checkpoint, options_to_run_here(checkpoint, options), observer);
}

Bundle prepare_for_elsewhere(std::string_view model, const LocateOptions& where,
                             const CompileOptions& options, const Observer& observer) {
  return compile_once(locate_unmerged(model, observer, where), options, observer);
}

CheckpointOutline outline_checkpoint(std::string_view model, const LocateOptions& where,
                                     const Observer& observer) {
  const CheckpointLocation checkpoint = locate_unmerged(model, observer, where);
  CheckpointOutline outline{.folder = checkpoint.folder};
  outline.task = name_of(find_task(checkpoint));
  if (outline.task == task::text_generation || outline.task == task::vision_language)
    outline.context_limit =
        DecoderSource(outline.folder, WeightFormat::f32, /*context=*/0).model().context_limit;
  return outline;
}

}  // namespace sixfold
