#pragma once

#include <vector>

#include "backends/cpu/lazy_memory.h"
#include "backends/cpu/plan.h"
#include "backends/cpu/session.h"

namespace sixfold::cpu {

// The rows of one step() or encode(), which all the plan's steps work on.
struct Call {
  struct Token {
    CpuSession* session = nullptr;  // Null in an encoder.
    int64_t row = 0;                // Within its span or sequence.
    int64_t block_rows = 0;         // Those of its sequence, or of a span that sees both ways. Otherwise 0.

    int64_t position() const { return (session != nullptr ? session->position() : 0) + row; }
  };
  std::vector<Token> tokens;
  std::vector<int64_t> wanted;  // Indices into `tokens`. In an encoder, of the first row of each result.
  std::span<const Sequence> sequences;
  Inputs inputs;
  Outputs outputs;

  int64_t rows(Axis axis) const { return axis == Axis::tokens ? std::ssize(tokens) : std::ssize(wanted); }
  void check_arrays(const Graph& graph) const;
};

// The memory behind a plan's buffers.
class Arena {
 public:
  Arena(const Plan& plan, int threads)  // The plan must outlive it.
      : plan_(plan),
        memory_((plan.shared_floats + threads * plan.local_floats) * static_cast<int64_t>(sizeof(float))) {}

  // Every row of a local buffer is the thread's one row.
  Rows<float> rows(View view, int thread = 0) const {
    const Buffer& buffer = plan_.buffers[view.buffer];
    float* start = memory_.as<float>() + buffer.offset + view.start;
    if (buffer.local) return {start + plan_.shared_floats + thread * plan_.local_floats, 0};
    return {start, buffer.stride};
  }

 private:
  const Plan& plan_;
  LazyMemory memory_;
};

}  // namespace sixfold::cpu
