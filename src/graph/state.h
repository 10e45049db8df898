#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sixfold {

// What a node remembers between calls. The back end chooses its layout.
struct State {
  enum class Kind : uint8_t {
    cache,   // A key and a value of [heads, width] for every position so far, or if `rows` is not 0, for
             // those that a window of that many positions can still see.
    window,  // The last `rows` inputs, each of `width`; zeros before the start.
    matrix,  // For each of `heads`, one of [rows, width]; zeros at the start.
    memory,  // [rows, width], which the caller gives and no step changes. All of a graph's nodes share one.
  };
  Kind kind = Kind::cache;
  std::string name;  // The node's, but for a memory.
  int64_t heads = 0;
  int64_t rows = 0;
  int64_t width = 0;
};

State state_of(const Graph& graph, const Node& node);
std::vector<State> find_states(const Graph& graph);  // In node order.

}  // namespace sixfold
