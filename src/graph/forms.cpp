#include "graph/forms.h"

#include <algorithm>

#include "graph/ports.h"
#include "graph/ring.h"

namespace sixfold {
namespace {

// Padding comes last, so this keeps it from the real rows too.
Value causal_mask(Builder& builder, int64_t query_rows, const StaticShape& shape, int64_t window) {
  const int64_t rows = shape.rows;
  const int64_t reach = window > 0 ? std::min(window, rows) : rows;
  const std::string name = cat("causal_mask.", query_rows, reach < rows ? cat(".", reach) : "");
  return builder.once(name, [&] {
    std::vector<float> mask;
    for (int64_t row = 0; row < query_rows; ++row)
      for (int64_t key = 0; key < rows; ++key) {
        const int64_t distance = row % rows - key;
        mask.push_back((distance >= 0 || shape.both_ways) && distance < reach ? 0 : masked_score);
      }
    return known_as(std::string(port::cache_mask),
                    builder.constant(name, {query_rows, rows}, std::move(mask)));
  });
}

Value cache_mask(Builder& builder, const State& cache, const StaticShape& shape) {
  const std::string plain(port::cache_mask);
  if (!needs_ring_mask(cache, shape)) return builder.input(plain, {1, shape.past});
  return known_as(plain,
                  builder.input(ring_mask_name(cache.rows), {shape.rows, cache_slots(cache, shape.past)}));
}

// Both masks as one, written out for every query.
Value joined_mask(Value old_mask, Value new_mask) {
  Builder& builder = *old_mask.builder;
  const int64_t query_rows = new_mask.size(0);
  const std::string name = cat(old_mask.node().name, ".joined.", query_rows);
  return builder.once(name, [&] {
    const Value old_part = concat(std::vector(query_rows / old_mask.size(0), old_mask), 0);
    return known_as(std::string(port::cache_mask),
                    builder.add(Op::concat, {old_part, new_mask}, Json::object({{"axis", 1}}), name));
  });
}

}  // namespace

Value known_as(std::string tensor, Value value) {
  value.builder->set_tensor(value, std::move(tensor));
  return value;
}

Value head_of(Value stacked, int64_t head) {
  return reshape(slice(stacked, 0, head, 1), {stacked.size(1), stacked.size(2)});
}

Value silu_form(Value x) { return x * sigmoid(x); }

// As plain rows: over a stack of them, QAIRT 2.51's RmsNorm is wrong at many sizes.
Value rms_norm_form(Value x, Value gain, const Json& attributes) {
  const Value rows = reshape(x, {element_count(fixed_dims(x.shape())) / x.size(-1), x.size(-1)});
  return reshape(x.builder->add(Op::rms_norm, {rows, gain}, attributes), x.shape());
}

Value rope_form(Value x, const Node& table, bool for_integers) {
  const int64_t half = table.shape[2].size, unturned = x.size(-1) - 2 * half;
  const Value cos = x.builder->input(cat(table.name, port::cos), {x.size(-2), half});
  const Value sin = x.builder->input(cat(table.name, port::sin), {x.size(-2), half});
  const Value a = slice(x, -1, 0, half), b = slice(x, -1, half, half);
  const Value a_cos = a * cos, b_sin = b * sin, b_cos = b * cos, a_sin = a * sin;
  std::vector<Value> parts = {a_cos - b_sin, b_cos + a_sin};
  if (unturned > 0) {
    // Calibration passes over what only moves, and the result's range must cover these channels too.
    const Value rest = slice(x, -1, 2 * half, unturned);
    parts.push_back(for_integers ? x.builder->add(Op::convert, {rest}) : rest);
  }
  return concat(parts, -1);
}

Value attention_form(const State& cache, const StaticShape& shape, bool transposed_keys, int64_t head,
                     Value q, Value k, Value v) {
  Builder& builder = *q.builder;
  const auto as_scores = [&](Value x) { return known_as(cat(cache.name, inner::scores), x); };
  const auto shares_of = [&](Value scores) {
    return known_as(cat(cache.name, inner::shares), softmax(scores));
  };
  const auto stored = [&](std::string_view ending, int64_t rows, int64_t columns) {
    const std::string all = cat(cache.name, ending), name = cat(all, ".", head);
    return builder.once(name, [&] {
      const Value part = slice(builder.input(all, {cache.heads, rows, columns}), 0, head, 1);
      return builder.add(Op::reshape, {part}, Json::object({{"shape", Dims{rows, columns}}}), name);
    });
  };

  const Value new_scores = as_scores(matmul(q, k, /*transpose_b=*/true));
  const auto new_mask = [&] { return causal_mask(builder, q.size(0), shape, cache.rows); };
  const auto causal = [&] { return shape.rows == 1 ? new_scores : as_scores(new_scores + new_mask()); };
  if (shape.past == 0) return matmul(shares_of(causal()), v);

  // The cache and the new rows are scored apart, and only their scores are joined: joining the keys copies
  // them.
  const int64_t slots = cache_slots(cache, shape.past);
  const Value mask = cache_mask(builder, cache, shape);
  const Value old_scores =
      as_scores(transposed_keys ? matmul(q, stored(port::keys, cache.width, slots))
                                : matmul(q, stored(port::keys, slots, cache.width), /*transpose_b=*/true));
  Value scores;
  if (shape.attention == AttentionForm::cached_head) {
    scores = concat({old_scores, new_scores}, -1);
    scores = as_scores(scores + joined_mask(mask, new_mask()));
  } else {
    scores = concat({as_scores(old_scores + mask), causal()}, -1);
  }
  const Value shares = shares_of(scores);
  const Value from_cache = matmul(slice(shares, -1, 0, slots), stored(port::values, slots, cache.width));
  return from_cache + matmul(slice(shares, -1, slots, shape.rows), v);
}

Value memory_attention_form(const State& memory, Value q) {
  const Value rows = q.builder->input(memory.name, {memory.rows, memory.width});
  return matmul(softmax(matmul(q, rows, /*transpose_b=*/true)), rows);
}

Value causal_conv_form(const State& window, const StaticShape& shape, Value x,
                       std::span<const float> weight) {
  Builder& builder = *x.builder;
  const Value earlier = builder.input(cat(window.name, port::window), {window.rows, window.width});
  // Hexagon pads an odd number of plain rows eightfold, so very wide ones spill unless each is folded. Many
  // rows spill more that way.
  constexpr int64_t fold = 128;
  const bool folds = shape.all_wanted && shape.rows <= 32 && window.width >= 4096 && window.width % fold == 0;
  const Dims row = folds ? Dims{window.width / fold, fold} : Dims{window.width};
  const auto arrange = [&](Value y) { return folds ? reshape(y, {y.size(0), row[0], fold}) : y; };
  const Value old_rows = arrange(earlier), new_rows = arrange(x), rows = concat({old_rows, new_rows}, 0);
  builder.output(
      cat(window.name, port::new_rows),
      shape.all_wanted ? x : gather(rows, builder.indices(cat(port::window_rows, window.rows), window.rows)));
  const int64_t taps = window.rows + 1;
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    std::vector<float> gains(window.width);
    for (int64_t channel = 0; channel < window.width; ++channel)
      gains[channel] = weight[channel * taps + tap];
    const Value shifted = tap == window.rows ? new_rows : slice(rows, 0, tap, shape.rows);
    const Value term = shifted * builder.constant(cat(window.name, ".tap", tap), row, std::move(gains));
    sum = tap == 0 ? term : sum + term;
  }
  return reshape(sum, x.shape());
}

}  // namespace sixfold
