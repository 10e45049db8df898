#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace sixfold {

// Cuts each op that takes `rows` rows one by one into an op for every `stripe` of them. Stripes are joined
// only for an op that needs several.
Graph cut_into_stripes(const Graph& expanded, int64_t rows, int64_t stripe);

}  // namespace sixfold
