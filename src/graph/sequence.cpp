#include "graph/sequence.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sixfold {
namespace {

constexpr std::array<std::string_view, 6> pooling_names = {"first",     "last",          "mean",
                                                           "root_mean", "weighted_mean", "max"};

}  // namespace

std::optional<SequenceRules> SequenceRules::of(const Graph& graph) {
  SequenceRules rules;
  bool is_encoder = false;
  for (const Node& node : graph.nodes()) {
    is_encoder =
        is_encoder || node.op == Op::encoder_attention || node.op == Op::pool || node.op == Op::group_rows;
    if (node.op == Op::group_rows) rules.group = node.integer("size");
    if (node.op == Op::encoder_attention) rules.length = Sight::of(node).length;
  }
  return is_encoder ? std::optional(rules) : std::nullopt;
}

Sight Sight::of(const Node& attention) {
  return {attention.flag("causal"), attention.integer_or_zero("window"), attention.integer_or_zero("length")};
}

int64_t Sight::first_seen(int64_t row) const {
  return window > 0 ? std::max<int64_t>(row + 1 - window, 0) : 0;
}

int64_t Sight::end_seen(int64_t row, int64_t rows) const {
  if (causal) return row + 1;
  return window > 0 ? std::min(row + window, rows) : rows;
}

void DistanceBias::add_to(std::span<float> scores, int64_t query, int64_t first_key) const {
  const int64_t reach = std::ssize(values_) / 2;
  for (int64_t i = 0; i < std::ssize(scores); ++i)
    scores[i] += values_[reach + std::clamp(first_key + i - query, -reach, reach)];
}

std::string_view name_of(Pooling pooling) { return pooling_names.at(static_cast<size_t>(pooling)); }

std::optional<Pooling> parse_pooling(std::string_view name) {
  const auto* found = std::ranges::find(pooling_names, name);
  if (found == pooling_names.end()) return std::nullopt;
  return static_cast<Pooling>(found - pooling_names.begin());
}

Pooling pooling_of(const Node& pool) { return parse_pooling(pool.attributes["pooling"].as_string()).value(); }

float pool_share(Pooling pooling, Sequence sequence, int64_t row) {
  const auto [end, first] = sequence;
  if (row < first || row >= end) return 0;
  const auto count = static_cast<float>(end - first);
  switch (pooling) {
    case Pooling::first: return row == first ? 1 : 0;
    case Pooling::last: return row == end - 1 ? 1 : 0;
    case Pooling::mean: return 1 / count;
    case Pooling::root_mean: return 1 / std::sqrt(count);
    case Pooling::weighted_mean:
      return static_cast<float>(2 * (row + 1)) / (count * static_cast<float>(first + 1 + end));
    case Pooling::max: break;
  }
  return 1;
}

}  // namespace sixfold
