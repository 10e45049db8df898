#include "compiler/verify_encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/static_encoder.h"

namespace sixfold {
namespace {

double largest_difference(std::span<const float> a, std::span<const float> b) {
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i)
    largest = std::max(largest, std::fabs(static_cast<double>(a[i]) - b[i]));
  return largest;
}

double cosine(std::span<const float> a, std::span<const float> b) {
  const auto dot = [](auto x, auto y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0, std::plus(), std::multiplies<double>());
  };
  const double lengths = std::sqrt(dot(a, a) * dot(b, b));
  return lengths > 0 ? dot(a, b) / lengths : static_cast<double>(std::ranges::equal(a, b));
}

std::vector<size_t> ranking(std::span<const float> scores) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return scores[index]; });
  return order;
}

}  // namespace

void EncoderCheck::run(size_t shard, const std::vector<StaticVariant>& graphs) {
  const StageSource whole = source_.stage();
  for (const auto& [shape, compiled] : graphs) {
    tally_.report(plan_.graph_count(), observer_);
    StaticVariant variant{shape};
    for (const Graph& part : plan_.shards)
      variant.shards.push_back(
          variant.shards.size() == shard
              ? compiled[0]
              : reference::expanded_graph({"", part, whole.weights}, shape, /*threads=*/0));
    const auto encoder =
        source_.encoder(Device::emulator, make_static_encoder(StaticInterface::of(whole.graph), {variant},
                                                              std::min(shape.length(), whole.context)));
    tally_.add(plan_.graph_name(whole.name, shape, shard),
               sample_error(*encoder, source_, shape.sequences, /*threads=*/0), GraphCheck::least_tolerance);
  }
}

double sample_error(Encoder& encoder, const EncoderSource& source, int64_t sequences, int threads) {
  const SequenceRules& rules = encoder.rules();
  const int64_t unit = std::max<int64_t>(rules.group, 1), most = encoder.context() / unit;
  std::vector<Sequence> samples(sequences);
  for (int64_t i = 0; i < sequences; ++i)  // All but the second leave some padding.
    samples[i].rows =
        rules.length > 0
            ? rules.length
            : unit * (i == 1 ? most : std::max<int64_t>(most * (sequences - i) / sequences - 3, 1));
  return worst_row_error(encoder.run_samples(samples),
                         source.reference_encoder(threads)->run_samples(samples), encoder.width());
}

Json compare_rows(std::span<const float> actual, std::span<const float> expected, int64_t width) {
  const int64_t rows = std::ssize(actual) / width;
  double least = 1, total = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const double value = cosine(actual.subspan(row * width, width), expected.subspan(row * width, width));
    least = std::min(least, value);
    total += value;
  }
  return Json::object({{"rows", rows},
                       {"min_cosine", least},
                       {"mean_cosine", total / static_cast<double>(rows)},
                       {"largest_difference", largest_difference(actual, expected)}});
}

Json compare_scores(std::span<const float> actual, std::span<const float> expected) {
  return Json::object({{"rows", actual.size()},
                       {"largest_difference", largest_difference(actual, expected)},
                       {"same_order", ranking(actual) == ranking(expected)}});
}

}  // namespace sixfold
