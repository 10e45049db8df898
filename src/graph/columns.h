#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "quant/matrix.h"

namespace sixfold {

// The part of its matrix that a linear of an expanded graph uses. Its bias is cut to the same outputs.
struct WeightBlock {
  int64_t first_output = 0;
  int64_t outputs = 0;
  int64_t first_input = 0;
  int64_t inputs = 0;

  static WeightBlock of(const Graph& graph, const Node& linear);  // By default, all of it.
  Matrix cut_from(const MatrixView& whole) const;
  auto operator<=>(const WeightBlock& other) const = default;
};

// Keeps wide values from ever being whole. What is read only in parts, as heads are, is made in those parts.
// So is the inside of an MLP, `width` columns at a time, each of which adds its share to the residual stream.
Graph cut_into_columns(const Graph& expanded, int64_t width);

}  // namespace sixfold
