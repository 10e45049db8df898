#pragma once

// Whole ops written in primitives, in the forms that cost least on Hexagon (docs/performance.md has the
// others).

#include <span>
#include <vector>

#include "graph/builder.h"
#include "graph/expand.h"
#include "graph/state.h"

namespace sixfold {

// Says which entry of a precision plan a value has, where that is not its whole op's.
Value known_as(std::string tensor, Value value);

Value silu_form(Value x);
Value rms_norm_form(Value x, Value gain, const Json& attributes);

// x: [..., rows, d].
Value rope_form(Value x, const Node& table, bool for_integers);

// One subgraph of attention, for one head of the cache. k and v are [rows, d]. q is scaled already, and has
// the rows of one or more query heads, one head after another; so has the result.
Value attention_form(const State& cache, const StaticShape& shape, bool transposed_keys, int64_t head,
                     Value q, Value k, Value v);

// q is scaled already, and has the rows of one or more heads; so has the result.
Value memory_attention_form(const State& memory, Value q);

// Also adds the window's output. `weight` is [c, 1, width].
Value causal_conv_form(const State& window, const StaticShape& shape, Value x, std::span<const float> weight);

// One head of [heads, a, b], as [a, b].
Value head_of(Value stacked, int64_t head);

}  // namespace sixfold
