#pragma once

#include "compiler/encoder_source.h"
#include "compiler/graph_check.h"

namespace sixfold {

// As GraphCheck, for an encoder. Each graph runs sequences of several lengths, between the reference's graphs
// for the other shards.
class EncoderCheck {
 public:
  EncoderCheck(const EncoderSource& source, const qnn::Plan& plan, const Observer& observer,
               std::string device)
      : source_(source), plan_(plan), observer_(observer), tally_(std::move(device)) {}

  void run(size_t shard, const std::vector<StaticVariant>& graphs);
  std::string summary() const { return tally_.summary(); }

 private:
  const EncoderSource& source_;
  const qnn::Plan& plan_;
  const Observer& observer_;
  CheckTally tally_;
};

// The worst result_error() of an encoder against the source on `reference`, for a few samples.
double sample_error(Encoder& encoder, const EncoderSource& source, int64_t sequences, int threads);

// `rows`, `min_cosine`, `mean_cosine` and `largest_difference` between two sets of results.
Json compare_rows(std::span<const float> actual, std::span<const float> expected, int64_t width);
// `rows`, `largest_difference` and `same_order` between two sets of scores.
Json compare_scores(std::span<const float> actual, std::span<const float> expected);

}  // namespace sixfold
