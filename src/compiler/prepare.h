#pragma once

#include <string_view>

#include "compiler/cache.h"
#include "compiler/compile.h"

namespace sixfold {

// The bundle of a Hugging Face id, a checkpoint or an adapter, downloaded and compiled if need be, with its
// contents checked. Safe in several processes at once. `task`, unless empty, is what it is needed for.
PreparedBundle prepare_bundle(std::string_view model, const LocateOptions& where,
                              const CompileOptions& options, const Observer& observer,
                              std::string_view task = {});

}  // namespace sixfold
