#pragma once

#include <string>

#include "base/json_field.h"
#include "graph/graph.h"

namespace sixfold {

// One line for each node and each output. A pure refactor leaves this text unchanged.
std::string to_string(const Graph& graph);

// The form that bundles store.
Json graph_to_json(const Graph& graph);
Graph graph_from_json(const JsonField& json);

}  // namespace sixfold
