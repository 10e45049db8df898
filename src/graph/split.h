#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace sixfold {

// The elements of all the matrices that a graph multiplies by.
int64_t count_matrix_elements(const Graph& graph);

// Cuts a graph into shards that run one after another and hold about equal shares of its matrices. A cut
// falls where a single value is live, as between two layers; it is the output of one shard and, under the
// same name, the input of the next. There are fewer than `count` shards if there are too few such places.
std::vector<Graph> split_graph(const Graph& graph, int64_t count);

}  // namespace sixfold
