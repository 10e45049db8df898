#pragma once

// An encoder is a graph that takes whole sequences, and keeps no state between calls.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace sixfold {

// A text's tokens, or a tile's patches.
struct Sequence {
  int64_t rows = 0;
  int64_t unpooled = 0;  // Those at its start that `pool` leaves out. Fewer than `rows`.
};

// What an encoder's graph says of its sequences.
struct SequenceRules {
  int64_t group = 0;   // The rows that make one of the result. With 0, a sequence gives one.
  int64_t length = 0;  // That of every sequence, or 0 if they differ.

  static std::optional<SequenceRules> of(const Graph& graph);  // Nothing for a decoder.
  int64_t result_rows(int64_t rows) const { return group > 0 ? rows / group : 1; }
};

// Which rows of its sequence a row attends to.
struct Sight {
  bool causal = false;  // None after it.
  int64_t window = 0;   // Unless 0, only those fewer than this many positions away.
  int64_t length = 0;   // As in SequenceRules.

  static Sight of(const Node& attention);
  int64_t first_seen(int64_t row) const;
  int64_t end_seen(int64_t row, int64_t rows) const;
};

// One head's part of the bias of an encoder_attention.
class DistanceBias {
 public:
  DistanceBias(std::span<const float> all, int64_t heads, int64_t head)
      : values_(all.subspan(all.size() / heads * head, all.size() / heads)) {}

  // Adds to the scores of a query for the keys from `first_key` on.
  void add_to(std::span<float> scores, int64_t query, int64_t first_key) const;

 private:
  std::span<const float> values_;
};

enum class Pooling : uint8_t {
  first,
  last,
  mean,
  root_mean,      // The sum, over the square root of the count.
  weighted_mean,  // By position, counted from 1.
  max,
};
std::string_view name_of(Pooling pooling);
std::optional<Pooling> parse_pooling(std::string_view name);
Pooling pooling_of(const Node& pool);

// What a row is multiplied by on its way into the sum. For `max` it is 1 if the row counts at all.
float pool_share(Pooling pooling, Sequence sequence, int64_t row);

}  // namespace sixfold
