#pragma once

#include <vector>

#include "backends/cpu/lazy_memory.h"
#include "backends/cpu/plan.h"
#include "backends/cpu/session.h"

namespace sixfold::cpu {

// The rows of one step(), which all the plan's steps work on.
struct Call {
  struct Token {
    CpuSession* session = nullptr;
    int64_t row = 0;  // Within its span.

    int64_t position() const { return session->position() + row; }
  };
  std::vector<Token> tokens;
  std::vector<int64_t> wanted;  // Indices into `tokens`.
  Inputs inputs;
  Outputs outputs;

  int64_t rows(Axis axis) const { return axis == Axis::tokens ? std::ssize(tokens) : std::ssize(wanted); }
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
