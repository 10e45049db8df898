#pragma once

#include <cstdint>

#include "graph/builder.h"

namespace sixfold {

// Causal attention with RoPE. q, k, v: [tokens, heads, d]. Returns [tokens, heads * d].
Value rotary_attention(const Scope& scope, Value q, Value k, Value v, Value table);

// down(silu(gate(x)) * up(x)) (Shazeer, 2020).
struct GatedMlp {
  Scope gate;
  Scope up;
  Scope down;
  int64_t width = 0;
  bool bias = false;
};
Value gated_mlp(const GatedMlp& mlp, Value x);

// The logits of the wanted rows. A tied head multiplies by the embedding table, unless the checkpoint stores
// a head that differs from it: Transformers then leaves the two untied.
Value language_head(const Scope& head, const Scope& table, Value x, int64_t vocabulary, bool tied);

}  // namespace sixfold
