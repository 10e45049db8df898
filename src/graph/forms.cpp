#include "graph/forms.h"

namespace sixfold {
namespace {

// Padding comes last, so this keeps it from the real rows too.
Value causal_mask(Builder& builder, int64_t rows) {
  return builder.once("causal_mask", [&] {
    std::vector<float> mask;
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t key = 0; key < rows; ++key) mask.push_back(key <= row ? 0 : masked_score);
    return builder.constant("causal_mask", {rows, rows}, std::move(mask));
  });
}

Value scores_among_new_rows(Value q, Value k) {
  const Value scores = matmul(q, k, /*transpose_b=*/true);
  return q.size(0) == 1 ? scores : scores + causal_mask(*q.builder, q.size(0));
}

// The cache and the new rows are scored apart, and only their scores are joined: joining the keys copies
// them.
Value attend_with_cache(Value q, Value k, Value v, Value old_keys, Value old_values) {
  const int64_t past = old_values.size(0);
  const Value mask = q.builder->input(std::string(port::cache_mask), {1, past});
  const Value old_scores = matmul(q, old_keys) + mask;
  const Value shares = softmax(concat({old_scores, scores_among_new_rows(q, k)}, -1));
  const Value from_cache = matmul(slice(shares, -1, 0, past), old_values);
  return from_cache + matmul(slice(shares, -1, past, q.size(0)), v);
}

}  // namespace

Value head_of(Value stacked, int64_t head) {
  return reshape(slice(stacked, 0, head, 1), {stacked.size(1), stacked.size(2)});
}

Value silu_form(Value x) {
  if (x.size(0) > 1) return x * sigmoid(x);
  // For one row, QAIRT 2.51 fuses that pattern into the linear before it, with nearly four times the error.
  const Value one = x.builder->once("one", [&] { return x.builder->constant("one", {1}, {1}); });
  return x * sigmoid(x * one);
}

// As plain rows: over a stack of them, QAIRT 2.51's RmsNorm is wrong at many sizes.
Value rms_norm_form(Value x, Value gain, const Json& attributes) {
  const Value rows = reshape(x, {element_count(fixed_dims(x.shape())) / x.size(-1), x.size(-1)});
  return reshape(x.builder->add(Op::rms_norm, {rows, gain}, attributes), x.shape());
}

Value rope_form(Value x, const std::string& table) {
  const int64_t half = x.size(-1) / 2;
  const Value cos = x.builder->input(cat(table, port::cos), {x.size(-2), half});
  const Value sin = x.builder->input(cat(table, port::sin), {x.size(-2), half});
  const Value a = slice(x, -1, 0, half), b = slice(x, -1, half, half);
  const Value a_cos = a * cos, b_sin = b * sin, b_cos = b * cos, a_sin = a * sin;
  return concat({a_cos - b_sin, b_cos + a_sin}, -1);
}

std::vector<Value> attention_form(const State& cache, const StaticShape& shape,
                                  std::span<const Value> queries, std::span<const Value> keys,
                                  std::span<const Value> values, float scale) {
  Builder& builder = *queries[0].builder;
  // Scaling the queries, not the scores, keeps the scores inside fp16.
  const Value factor = builder.constant(cache.name + ".scale", {1}, {scale});
  const int64_t group = std::ssize(queries) / cache.heads;
  std::vector<Value> results;
  for (int64_t head = 0; head < cache.heads; ++head) {
    const auto members = queries.subspan(head * group, group);
    if (shape.past == 0) {
      for (const Value q : members)
        results.push_back(matmul(softmax(scores_among_new_rows(q * factor, keys[head])), values[head]));
      continue;
    }
    const Value old_keys =
        head_of(builder.input(cat(cache.name, port::keys), {cache.heads, cache.width, shape.past}), head);
    const Value old_values =
        head_of(builder.input(cat(cache.name, port::values), {cache.heads, shape.past, cache.width}), head);
    for (const Value q : members)
      results.push_back(attend_with_cache(q * factor, keys[head], values[head], old_keys, old_values));
  }
  return results;
}

Value causal_conv_form(const State& window, const StaticShape& shape, Value x,
                       std::span<const float> weight) {
  Builder& builder = *x.builder;
  const Value rows =
      concat({builder.input(cat(window.name, port::window), {window.rows, window.width}), x}, 0);
  builder.output(
      cat(window.name, port::new_rows),
      shape.all_wanted ? x : gather(rows, builder.indices(cat(port::window_rows, window.rows), window.rows)));
  const int64_t taps = window.rows + 1;
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    std::vector<float> gains(window.width);
    for (int64_t channel = 0; channel < window.width; ++channel)
      gains[channel] = weight[channel * taps + tap];
    const Value shifted = tap == window.rows ? x : slice(rows, 0, tap, shape.rows);
    const Value term =
        shifted * builder.constant(cat(window.name, ".tap", tap), {window.width}, std::move(gains));
    sum = tap == 0 ? term : sum + term;
  }
  return sum;
}

}  // namespace sixfold
