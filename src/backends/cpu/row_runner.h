#pragma once

#include <map>
#include <vector>

#include "backend/stored_graph.h"
#include "backends/cpu/call.h"
#include "base/thread_pool.h"
#include "graph/rope.h"

namespace sixfold::cpu {

// Runs a plan's RowPass steps. What it is given must outlive it.
class RowRunner {
 public:
  RowRunner(const StoredGraph& stored, const Plan& plan, const Kernels& kernels, const Arena& arena);

  void run(const RowPass& pass, const Call& call, ThreadPool& pool) const;

 private:
  void prepare(const StoredGraph& stored, const RowOp& op);
  void run_op(const RowOp& op, const Call& call, int64_t row, int64_t rows, int thread) const;
  static void pool(const RowOp& op, Sequence sequence, Rows<const float> x, float* out);
  // `x` starts at the token's row.
  void convolve(const RowOp& op, Call::Token token, Rows<const float> x, float* out) const;

  const Kernels& kernels_;
  const Arena& arena_;
  // By node.
  std::vector<const float*> parameters_;    // Gains and biases, in place.
  std::vector<std::vector<float>> tables_;  // Convolutions' taps, as [width, channels].
  std::map<int64_t, Rope> ropes_;
};

}  // namespace sixfold::cpu
