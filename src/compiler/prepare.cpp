#include "compiler/prepare.h"

#include "bundle/task.h"
#include "compiler/encoder_source.h"
#include "compiler/fine_tune.h"
#include "compiler/fit.h"

namespace sixfold {

PreparedBundle prepare_bundle(std::string_view model, const LocateOptions& where,
                              const CompileOptions& options, const Observer& observer,
                              std::string_view task) {
  describe_options(options);  // First, for it refuses bad ones at once.
  const CheckpointLocation checkpoint = locate_unmerged(model, observer, where);
  if (!task.empty()) require_task(checkpoint.name, name_of(find_task(checkpoint.folder)), task);
  const CompileOptions fitted = options_to_run_here(checkpoint, options);
  const auto compile = [&](const Path& folder) {
    const CheckpointLocation merged = merge_fine_tune(checkpoint, observer);
    observer.notice(
        cat("Compiling ", checkpoint.name, " for ", name_of(options.device), "; later runs reuse it"));
    compile_bundle(merged, fitted, folder, observer);
  };
  return find_or_make(checkpoint, {Shelf::bundles, describe_options(fitted)}, compile, observer);
}

}  // namespace sixfold
