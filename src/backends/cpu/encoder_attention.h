#pragma once

#include <vector>

#include "backend/stored_graph.h"
#include "backends/cpu/call.h"
#include "base/thread_pool.h"

namespace sixfold::cpu {

// Runs a plan's EncoderAttention steps. What it is given must outlive it.
//
// A task takes one head of keys and values in one sequence. It packs them as f16 matrices for the linear
// kernel, and runs a stretch of the queries past them.
class EncoderAttentionRunner {
 public:
  EncoderAttentionRunner(const StoredGraph& stored, const Plan& plan, const Kernels& kernels,
                         const Arena& arena, int threads);

  void run(const EncoderAttention& step, const Call& call, ThreadPool& pool);

 private:
  // Some queries of a sequence.
  struct Stretch {
    int64_t start = 0;  // Of the sequence, among the call's rows.
    int64_t rows = 0;   // Of the sequence.
    int64_t first = 0;
    int64_t end = 0;
  };
  class Task;

  const Kernels& kernels_;
  const Arena& arena_;
  std::vector<std::span<const float>> biases_;  // By node.
  int64_t thread_floats_ = 0;
  LazyMemory scratch_;
  std::vector<Stretch> stretches_;
};

}  // namespace sixfold::cpu
