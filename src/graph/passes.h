#pragma once

#include "graph/graph.h"

namespace sixfold {

// Moves each wanted_rows as early as it can go, so that whatever feeds no state (the last layer's MLP, the
// head) runs for the wanted rows alone.
Graph select_rows_early(const Graph& graph);

// Drops the nodes that neither an output nor a state depends on, inputs included.
Graph remove_dead_nodes(const Graph& graph);

}  // namespace sixfold
