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

struct LanguageHead {
  Value logits;      // Of the wanted rows.
  Scope embeddings;  // The weight that holds the table.
};
// A tied head multiplies by the embedding table, which a checkpoint may store under either name. If it stores
// both and they differ, Transformers leaves them untied, and so does this.
LanguageHead language_head(const Scope& head, const Scope& table, Value x, int64_t vocabulary, bool tied);

}  // namespace sixfold
