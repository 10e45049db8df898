#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/cache.h"
#include "runtime/decoder.h"
#include "sixfold/sixfold.h"

namespace sixfold::api {

// A sixfold_model_options, checked, and what it means for a checkpoint and for a bundle.
struct ModelRequest {
  explicit ModelRequest(const sixfold_model_options* options);

  // For a bundle that may run elsewhere: a SoC means the NPU.
  CompileOptions compile_options() const;
  // MODEL as a bundle that runs on this machine, from the cache unless it is one already.
  PreparedBundle prepare(std::string_view model, const Observer& observer) const;
  RunOptions run_options(std::string_view model) const;

  std::optional<Device> device;
  std::string soc;
  std::optional<WeightFormat> quant;
  int64_t context = 0;
  int64_t compile_memory_mb = 0;
  LoadOptions load;
  Path template_file;
};

}  // namespace sixfold::api
