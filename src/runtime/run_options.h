#pragma once

#include "runtime/device.h"
#include "runtime/memory_options.h"

namespace sixfold {

struct RunOptions {
  std::optional<Device> device;  // Nothing for the bundle's own.
  int64_t context = 0;           // 0 for the bundle's own, and never more than that; or auto_context.
  LoadOptions load;
  MemoryOptions memory;
  bool measures_error = false;  // A wrong known answer is then only a notice.
};

}  // namespace sixfold
