#pragma once

#include <cstdint>

namespace sixfold::test {

int64_t allocations_so_far();  // Calls of operator new on this thread.

}  // namespace sixfold::test
