#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sixfold {

// What a node remembers between calls. The back end chooses its layout.
struct State {
  enum class Kind : uint8_t {
    cache,   // A key and a value of [heads, width] for every position so far.
    window,  // The last `rows` inputs, each of `width`; zeros before the start.
  };
  Kind kind = Kind::cache;
  std::string name;  // The node's.
  int64_t heads = 0;
  int64_t rows = 0;
  int64_t width = 0;
};

State state_of(const Graph& graph, const Node& node);
std::vector<State> find_states(const Graph& graph);  // In node order.

// One row of a rope_table: the cosines, then the sines. Angles are rounded to fp32, as Transformers does.
void fill_rope_row(std::span<const float> frequencies, int64_t position, std::span<float> row);
std::vector<float> rope_frequencies(const Node& table);

}  // namespace sixfold
