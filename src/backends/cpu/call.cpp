#include "backends/cpu/call.h"

namespace sixfold::cpu {

void Call::check_arrays(const Graph& graph) const {
  const auto floats_of = [&](NodeId id) { return rows(axis_of(graph[id])) * row_size(graph[id].shape); };
  ensure(inputs.size() == graph.inputs().size() && outputs.size() == graph.outputs().size(),
         "a call needs an array for each input and output");
  for (size_t i = 0; i < inputs.size(); ++i)
    ensure(std::ssize(inputs[i]) == floats_of(graph.inputs()[i]), "an input has the wrong size");
  for (size_t i = 0; i < outputs.size(); ++i)
    ensure(std::ssize(outputs[i]) == floats_of(graph.outputs()[i].node), "an output has the wrong size");
}

}  // namespace sixfold::cpu
