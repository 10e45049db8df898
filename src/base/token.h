#pragma once

#include <cstdint>

namespace sixfold {

using Token = int32_t;

}  // namespace sixfold
