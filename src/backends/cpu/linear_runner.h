#pragma once

#include <vector>

#include "backend/stored_graph.h"
#include "backends/cpu/call.h"
#include "base/thread_pool.h"

namespace sixfold::cpu {

// Runs a plan's Linears steps. What it is given must outlive it.
class LinearRunner {
 public:
  LinearRunner(const StoredGraph& stored, const Plan& plan, const Kernels& kernels, const Arena& arena);

  void run(const Linears& step, const Call& call, ThreadPool& pool) const;
  bool has_format(WeightFormat format) const;

 private:
  struct Stored {
    WeightFormat format = WeightFormat::f16;
    Panels panels;
  };
  void multiply(Rows<const float> x, int64_t rows, const Stored& weights, Rows<float> out) const;

  const Kernels& kernels_;
  const Arena& arena_;
  std::vector<Stored> matrices_;  // By node, in place.
};

}  // namespace sixfold::cpu
