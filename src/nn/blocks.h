#pragma once

#include <cstdint>

#include "graph/builder.h"
#include "nn/settings.h"

namespace sixfold {

// Each is [tokens, heads, d].
struct Qkv {
  Value q;
  Value k;
  Value v;
};
Qkv project_heads(const Scope& scope, Value x, const Heads& heads,
                  bool bias);  // By q_proj, k_proj and v_proj.
Qkv rotate(const Qkv& heads, Value table);
// Both of those with biases, for keys whose bias is so large that fp16 would lose their scores' differences.
// Each key comes out less its unrotated bias, which takes the same from all scores of a query.
// `changes` is the table of key_changes(), and `table` that of query_angles().
Qkv project_and_rotate_biased(const Scope& scope, Value x, const Heads& heads, Value table, Value changes);
Rope query_angles(Rope angles);
Rope key_changes(Rope angles);
// Causal attention at the usual scale, within a window unless that is 0. Returns [tokens, heads * d].
Value attend(const Scope& scope, const Qkv& heads, int64_t window = 0);

// Where a decoder's layers also serve as an encoder's, which of the two they are.
enum class Attends : uint8_t { over_cache, to_earlier_rows, to_all_rows };
Value attend(const Scope& scope, const Qkv& heads, Attends attends, double scale, int64_t window);

using Activation = Value (*)(Value);
Activation read_activation(const JsonField& setting, std::string_view fallback);

// The first of these prefixes that the checkpoint has this weight under; failing that, the first.
Scope find_prefix(const Scope& root, std::initializer_list<std::string_view> prefixes,
                  std::string_view weight);

// down(activation(gate(x)) * up(x)) (Shazeer, 2020).
struct GatedMlp {
  Scope gate;
  Scope up;
  Scope down;
  int64_t width = 0;
  bool bias = false;
  Activation activation = silu;

  // With the usual names: gate_proj, up_proj and down_proj.
  static GatedMlp in(const Scope& scope, int64_t width, bool bias = false);
};
Value gated_mlp(const GatedMlp& mlp, Value x);

// An RMS norm whose gain is 1 + its weight, times `factor`.
Value offset_norm(const Scope& scope, Value x, double epsilon, double factor = 1);

struct LanguageHead {
  Value logits;      // Of the wanted rows.
  Scope embeddings;  // The weight that holds the table.
};
// A tied head multiplies by the embedding table, which a checkpoint may store under either name. If it stores
// both and they differ, Transformers leaves them untied, and so does this.
LanguageHead language_head(const Scope& head, const Scope& table, Value x, int64_t vocabulary, bool tied);

}  // namespace sixfold
