#include "backends/cpu/attention_runner.h"

#include <cmath>

namespace sixfold::cpu {
namespace {

constexpr int64_t queries_per_tile = 12;
// A call with so few rows has too few tiles to keep the threads busy, so each segment becomes a task.
constexpr int64_t most_split_rows = 4;
constexpr int64_t score_stride = segment_positions + panel_width;
constexpr int64_t float_bytes = sizeof(float);

// A part is a row of floats: a SoftmaxPart in this many, then the values' sum, weighted by the shares.
constexpr int64_t part_header = panel_width;

void merge_part(const float* part, float* __restrict merged, int64_t size) {
  const float largest = std::max(merged[0], part[0]);
  const float before = std::exp(merged[0] - largest), added = std::exp(part[0] - largest);
  merged[0] = largest;
  merged[1] = merged[1] * before + part[1] * added;
  for (int64_t i = part_header; i < part_header + size; ++i) merged[i] = merged[i] * before + part[i] * added;
}

}  // namespace

// The queries of a few rows that share one head of the cache, in the order [row, head of the group].
class AttentionRunner::Tile {
 public:
  // `index` counts through [head, range].
  Tile(const AttentionRunner& runner, const Attention& step, const Call& call, int64_t index, int thread)
      : runner_(runner),
        step_(step),
        range_(runner.ranges_[index % std::ssize(runner.ranges_)]),
        head_(index / std::ssize(runner.ranges_)),
        first_token_(call.tokens[range_.first]),
        size_(runner.plan_.states[step.state].width),
        group_(step.heads / runner.plan_.states[step.state].heads),
        count_(range_.count * group_) {
    const Sizes& sizes = runner.sizes_;
    queries_ = {runner.scratch_.as<float>() + thread * sizes.thread_floats, sizes.part_stride};
    parts_ = queries_.from(sizes.tile_queries);
    merged_ = parts_.from(sizes.tile_queries);
    scores_ = {merged_[sizes.tile_queries], score_stride};
  }

  int64_t segments() const { return divide_up(first_token_.position() + range_.count, segment_positions); }
  Rows<float> own_parts() const { return parts_; }

  void load_queries() const {
    for (int64_t query = 0; query < count_; ++query) {
      const float* in = locate(step_.queries, query);
      std::transform(in, in + size_, queries_[query], [scale = step_.scale](float x) { return x * scale; });
    }
  }

  void attend(int64_t segment, Rows<float> parts) const {
    const Kernels& kernels = runner_.kernels_;
    const CacheSegment cache = first_token_.session->cache(step_.state, head_, segment);
    const int64_t first = first_query(segment);
    kernels.linear_f16(queries_.from(first), count_ - first,
                       cache.keys.part(0, divide_up(visible(count_ - 1, segment), panel_width)),
                       scores_.from(first), /*resume=*/false);
    for (int64_t query = first; query < count_; ++query) {
      const SoftmaxPart softmax = kernels.exponentiate(scores_[query], visible(query, segment));
      parts[query][0] = softmax.largest;
      parts[query][1] = softmax.total;
    }
    // Each later row goes on alone over the positions that only it sees. Shares of zero would not do as a
    // mask: they would let a later row's NaN through.
    for (int64_t query = first, done = 0; query < count_ && done < segment_positions; query += group_) {
      Panels values = cache.values;
      values.values = values.values.from(0, done * panel_width * static_cast<int64_t>(sizeof(Half)));
      values.depth = visible(query, segment) - done;
      kernels.linear_f16(scores_.from(query, done), count_ - query, values, parts.from(query, part_header),
                         /*resume=*/done > 0);
      done += values.depth;
    }
  }

  // Segments must come in order.
  void merge(int64_t segment, Rows<const float> parts) const {
    for (int64_t query = first_query(segment); query < count_; ++query) {
      if (segment == 0)
        std::copy_n(parts[query], part_header + size_, merged_[query]);
      else
        merge_part(parts[query], merged_[query], size_);
    }
  }

  void write_results() const {
    for (int64_t query = 0; query < count_; ++query) {
      const float* sums = merged_[query] + part_header;
      std::transform(sums, sums + size_, locate(step_.out, query),
                     [scale = 1 / merged_[query][1]](float x) { return x * scale; });
    }
  }

 private:
  float* locate(View view, int64_t query) const {
    return runner_.arena_.rows(view)[range_.first + query / group_] +
           (head_ * group_ + query % group_) * size_;
  }
  // The first query that sees any of the segment, and how many of its positions a query sees.
  int64_t first_query(int64_t segment) const {
    return std::max<int64_t>(segment * segment_positions - first_token_.position(), 0) * group_;
  }
  int64_t visible(int64_t query, int64_t segment) const {
    return std::min(first_token_.position() + query / group_ + 1 - segment * segment_positions,
                    segment_positions);
  }

  const AttentionRunner& runner_;
  const Attention& step_;
  RowRange range_;
  int64_t head_;
  Call::Token first_token_;
  int64_t size_;
  int64_t group_;
  int64_t count_;
  Rows<float> queries_;
  Rows<float> parts_;
  Rows<float> merged_;
  Rows<float> scores_;
};

AttentionRunner::Sizes::Sizes(const Plan& plan, int64_t context) {
  int64_t heads = 0;
  for (const Step& step : plan.steps) {
    const auto* attention = std::get_if<Attention>(&step);
    if (attention == nullptr) continue;
    const State& state = plan.states[attention->state];
    heads = std::max(heads, state.heads);
    tile_queries = std::max({tile_queries, queries_per_tile, attention->heads / state.heads});
    part_stride = std::max(part_stride, part_header + round_up(state.width, panel_width));
  }
  thread_floats = tile_queries * (3 * part_stride + score_stride);
  split_floats = most_split_rows * heads * divide_up(context, segment_positions) * tile_queries * part_stride;
}

AttentionRunner::AttentionRunner(const Plan& plan, int64_t context, const Kernels& kernels,
                                 const Arena& arena, int threads)
    : plan_(plan),
      kernels_(kernels),
      arena_(arena),
      sizes_(plan, context),
      scratch_(threads * sizes_.thread_floats * float_bytes),
      split_parts_(sizes_.split_floats * float_bytes) {
  ranges_.reserve(rows_per_call);
}

void AttentionRunner::run(const Attention& step, const Call& call, ThreadPool& pool) {
  const int64_t group = step.heads / plan_.states[step.state].heads;
  find_ranges(call, std::max<int64_t>(queries_per_tile / group, 1));
  if (std::ssize(call.tokens) <= most_split_rows)
    run_split(step, call, pool);
  else
    run_whole(step, call, pool);
}

void AttentionRunner::find_ranges(const Call& call, int64_t most_rows) {
  ranges_.clear();
  for (int64_t index = 0; index < std::ssize(call.tokens); ++index) {
    if (call.tokens[index].row % most_rows == 0) ranges_.push_back({.first = index});
    ++ranges_.back().count;
  }
}

void AttentionRunner::run_whole(const Attention& step, const Call& call, ThreadPool& pool) const {
  pool.run(plan_.states[step.state].heads * std::ssize(ranges_), [&](int64_t index, int thread) {
    const Tile tile(*this, step, call, index, thread);
    tile.load_queries();
    for (int64_t segment = 0; segment < tile.segments(); ++segment) {
      tile.attend(segment, tile.own_parts());
      tile.merge(segment, tile.own_parts());
    }
    tile.write_results();
  });
}

void AttentionRunner::run_split(const Attention& step, const Call& call, ThreadPool& pool) const {
  const int64_t tiles = plan_.states[step.state].heads * std::ssize(ranges_);
  int64_t segments = 0;
  for (const Call::Token& token : call.tokens)
    segments = std::max(segments, token.position() / segment_positions + 1);
  const auto parts_of = [&](int64_t task) {
    return Rows<float>{split_parts_.as<float>(), sizes_.part_stride}.from(task * sizes_.tile_queries);
  };
  pool.run(tiles * segments, [&](int64_t task, int thread) {
    const Tile tile(*this, step, call, task / segments, thread);
    if (task % segments >= tile.segments()) return;
    tile.load_queries();
    tile.attend(task % segments, parts_of(task));
  });
  for (int64_t index = 0; index < tiles; ++index) {
    const Tile tile(*this, step, call, index, /*thread=*/0);
    for (int64_t segment = 0; segment < tile.segments(); ++segment)
      tile.merge(segment, parts_of(index * segments + segment));
    tile.write_results();
  }
}

}  // namespace sixfold::cpu
