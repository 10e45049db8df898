#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/stored_graph.h"
#include "backends/reference/ops.h"
#include "backends/reference/reference.h"

namespace sixfold::reference {

// Where weights come from. A matrix is only lent, so that a checkpoint can pass through one matrix at a time.
struct WeightAccess {
  using UseMatrix = std::function<void(const MatrixView&)>;
  std::function<void(const Node& weight, const UseMatrix&)> with_matrix;
  std::function<std::vector<float>(const Node& weight)> floats;

  static WeightAccess rounding(const Weights& weights);  // Which must outlive it.
  static WeightAccess stored(const std::shared_ptr<const StoredGraph>& stored);
};

// Runs a graph node by node, whole ops and primitives alike. A node with an encoding is rounded to it.
class Interpreter {
 public:
  // Fills `out` for an op that depends on the session or the sequence: one with state, rope_table,
  // wanted_rows or pool.
  using SessionOp = std::function<void(NodeId id, std::span<const Tensor* const> in, Tensor& out)>;
  struct Call {
    int64_t tokens = 0;  // The lengths of the named axes.
    int64_t wanted = 0;
    std::vector<std::span<const float>> inputs;
    SessionOp session_op;
    WatchValues watch;
  };

  Interpreter(Graph graph, WeightAccess weights, ThreadPool& pool);

  const Graph& graph() const { return graph_; }
  std::vector<Tensor> run(const Call& call) const;  // The outputs, in the graph's order.

 private:
  Tensor evaluate(NodeId id, Dims dims, std::span<const Tensor* const> in, const Call& call) const;

  Graph graph_;
  WeightAccess weights_;
  ThreadPool& pool_;
  std::vector<NodeId> last_uses_;
  std::vector<Tensor> parameters_;  // Constants and small weights, by node.
};

}  // namespace sixfold::reference
