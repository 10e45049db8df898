#include "nn/blocks.h"

#include <algorithm>
#include <cmath>

namespace sixfold {

Value rotary_attention(const Scope& scope, Value q, Value k, Value v, Value table) {
  q = rope(q, table);
  k = rope(k, table);
  return merge_heads(attention(scope, q, k, v, 1 / std::sqrt(static_cast<double>(q.size(-1)))));
}

Value gated_mlp(const GatedMlp& mlp, Value x) {
  const Value gate = silu(linear(mlp.gate, x, mlp.width, mlp.bias));
  const Value up = linear(mlp.up, x, mlp.width, mlp.bias);
  return linear(mlp.down, gate * up, x.size(-1), mlp.bias);
}

LanguageHead language_head(const Scope& head, const Scope& table, Value x, int64_t vocabulary, bool tied) {
  const std::optional<TensorView> own = head.weights().find((head / "weight").name());
  const std::optional<TensorView> shared = head.weights().find(table.name());
  if (tied && own && shared) tied = std::ranges::equal(own->bytes, shared->bytes);
  const Scope stored = tied && own && !shared ? head / "weight" : table;
  const Value embeddings = stored.weight({vocabulary, x.size(-1)});
  return {tied ? linear(head, wanted_rows(x), embeddings) : linear(head, wanted_rows(x), vocabulary), stored};
}

}  // namespace sixfold
