#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json_field.h"
#include "graph/expand.h"
#include "graph/rope.h"
#include "graph/sequence.h"
#include "graph/state.h"

namespace sixfold {

// All that the host must know of a stage to drive its expanded graphs. It stands in for the graph in a
// bundle.
struct StaticInterface {
  struct Rows {
    std::string name;
    int64_t width = 0;
    bool wanted_only = false;
  };
  struct RopeTable {
    std::string name;
    Rope angles;
  };
  struct Pool {
    std::string name;
    Pooling pooling = Pooling::mean;
  };

  std::vector<Rows> inputs;
  std::vector<Rows> outputs;
  std::vector<RopeTable> tables;
  std::vector<State> states;
  std::optional<SequenceRules> rules;  // Of an encoder.
  std::vector<Pool> pools;

  static StaticInterface of(const Graph& graph);
  static StaticInterface from_json(const JsonField& json);
  Json to_json() const;

  // The elements of each input and output that the host fills or reads for this shape, by name.
  std::map<std::string, int64_t> port_elements(const StaticShape& shape) const;
};

// A shape as a manifest has it, without the choices that the host need not know.
Json describe_shape(const StaticShape& shape);
StaticShape read_shape(const JsonField& json);

}  // namespace sixfold
