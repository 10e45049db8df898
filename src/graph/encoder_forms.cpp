#include "graph/encoder_forms.h"

#include <algorithm>

#include "graph/ports.h"

namespace sixfold {
namespace {

// [rows, c] as [sequences, length, c], unless there is only one.
Value by_sequence(const StaticShape& shape, Value x) {
  return shape.sequences == 1 ? x : reshape(x, {shape.sequences, shape.length(), x.size(-1)});
}

// An input with a value for each row, as one row for each sequence.
Value row_values(Builder& builder, const StaticShape& shape, const std::string& name) {
  return builder.input(
      name, shape.sequences == 1 ? Shape{1, shape.rows} : Shape{shape.sequences, 1, shape.length()});
}

int64_t queries_at_a_time(const StaticShape& shape) {
  constexpr int64_t tile = 32;
  if (shape.most_scores == 0) return shape.length();
  return std::min(shape.length(), std::max(shape.most_scores / shape.rows / tile, int64_t{1}) * tile);
}

// What depends only on the positions: the bias, and a mask for whatever is out of sight.
std::optional<Value> fixed_offsets(const EncoderHead& head, int64_t first, int64_t count, int64_t length) {
  const Sight& sight = head.sight;
  if (!head.bias && !sight.causal && (sight.window == 0 || sight.window >= length)) return std::nullopt;
  Builder& builder = *head.q.builder;
  const std::string name =
      cat("offsets.", head.bias_name, sight.causal ? ".causal." : ".", sight.window, ".", first);
  return builder.once(name, [&] {
    std::vector<float> offsets(count * length, masked_score);
    for (int64_t row = first; row < first + count; ++row) {
      const int64_t from = sight.first_seen(row);
      const auto seen =
          std::span(offsets).subspan((row - first) * length + from, sight.end_seen(row, length) - from);
      std::ranges::fill(seen, 0.0F);
      if (head.bias) head.bias->add_to(seen, row, from);
    }
    return builder.constant(name, {count, length}, std::move(offsets));
  });
}

}  // namespace

Value encoder_attention_form(const StaticShape& shape, const EncoderHead& head) {
  const Value q = by_sequence(shape, head.q), k = by_sequence(shape, head.k), v = by_sequence(shape, head.v);
  const int64_t length = shape.length(), step = queries_at_a_time(shape);
  std::vector<Value> parts;
  for (int64_t first = 0; first < length; first += step) {
    const int64_t count = std::min(step, length - first);
    Value scores = matmul(slice(q, -2, first, count), k, /*transpose_b=*/true);
    if (const std::optional<Value> offsets = fixed_offsets(head, first, count, length))
      scores = scores + *offsets;
    // Padding comes last, so a causal row never sees any.
    if (!head.sight.causal && head.sight.length == 0)
      scores = scores + row_values(*q.builder, shape, std::string(port::padding_mask));
    parts.push_back(matmul(softmax(scores), v));
  }
  return reshape(concat(parts, -2), head.q.shape());
}

Value pool_form(const StaticShape& shape, const Node& pool, Value x) {
  Builder& builder = *x.builder;
  const std::string shares = cat(pool.name, port::pool_shares);
  const Shape result = {shape.sequences, x.size(-1)};
  if (pooling_of(pool) != Pooling::max)
    return reshape(matmul(row_values(builder, shape, shares), by_sequence(shape, x)), result);
  // Halves that overlap do no harm.
  Value rest = by_sequence(shape, x + builder.input(shares, {shape.rows, 1}));
  for (int64_t rows = shape.length(); rows > 1; rows = rest.size(-2)) {
    const Value early = slice(rest, -2, 0, rows - rows / 2),
                late = slice(rest, -2, rows / 2, rows - rows / 2);
    rest = maximum(early, late);
  }
  return reshape(rest, result);
}

}  // namespace sixfold
