#pragma once

#include "graph/graph.h"

namespace sixfold {

// The shape of a node's result. Throws, naming the node and quoting its inputs' shapes, if it breaks a rule.
Shape infer_shape(const Graph& graph, const Node& node);

// Shapes as attributes hold them: numbers, and names for named axes.
Json shape_to_json(const Shape& shape);

}  // namespace sixfold
