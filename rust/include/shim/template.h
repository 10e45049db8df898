#pragma once

#include <cstdint>

#include "shim/common.h"

// The minijinja crate, set up as Transformers sets up Jinja for chat templates.
extern "C" {
enum class ShimRendering : int32_t {
  done = 0,
  raised = 1,  // The template called raise_exception; `error` has its message.
  too_many_steps = 2,
  too_long = 3,
  failed = 4,
};

struct ShimTemplate {
  ShimText source;
  ShimText variables;  // A JSON object.
  uint64_t step_limit;
  size_t output_limit_bytes;
  void (*strftime_now)(ShimText format, ShimSink out) noexcept;
};

ShimRendering shim_template_render(const ShimTemplate* job, ShimSink out, ShimSink error);
}
