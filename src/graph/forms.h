#pragma once

// Whole ops written in primitives, in the forms that cost least on Hexagon (docs/performance.md has the
// others).

#include <span>
#include <vector>

#include "graph/builder.h"
#include "graph/expand.h"
#include "graph/state.h"

namespace sixfold {

Value silu_form(Value x);
Value rms_norm_form(Value x, Value gain, const Json& attributes);

// x: [..., rows, 2n]. `table` names the rope_table.
Value rope_form(Value x, const std::string& table);

// One small subgraph for each query head, so that its scores stay in the NPU's own memory. Each head is
// [rows, d], and so is each result.
std::vector<Value> attention_form(const State& cache, const StaticShape& shape,
                                  std::span<const Value> queries, std::span<const Value> keys,
                                  std::span<const Value> values, float scale);

// Also adds the window's output. `weight` is [c, 1, width].
Value causal_conv_form(const State& window, const StaticShape& shape, Value x, std::span<const float> weight);

// One head of [heads, a, b], as [a, b].
Value head_of(Value stacked, int64_t head);

}  // namespace sixfold
