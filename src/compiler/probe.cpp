#include "compiler/probe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace sixfold {
namespace {

constexpr std::string_view overflow_remedy =
    "compile it with --act int16, or run it with --device cpu; and report the model to us";

void require_fp16_range(const Node& node, std::span<const float> values,
                        std::string_view remedy = overflow_remedy) {
  const auto past = std::ranges::find_if(values, [](float value) { return !(std::fabs(value) <= half_max); });
  if (past == values.end()) return;
  throw Error(Code::numeric, {.cause = cat("the model overflows fp16, which the NPU computes in: ", node.name,
                                           " reaches ", *past, ", and the limit is ", half_max),
                              .remedy = std::string(remedy)});
}

bool stays_fp16(const PrecisionPlan* plan, const Node& node) {
  if (plan == nullptr) return true;
  const auto found = plan->tensors.find(node.name);
  return found != plan->tensors.end() && found->second.type == NumberType::f16;
}

// Scores lie inside an attention node, so they are worked out from its queries and keys.
class ScoreWatch {
 public:
  void keep(const Graph& graph, const Node& node, std::span<const float> values) {
    if (node.shape.size() == 3) heads_[graph.find(node.name).value()].assign(values.begin(), values.end());
  }

  void measure(const Graph& graph, const Node& attention) {
    const std::vector<float>&queries = heads_.at(attention.inputs[0]), &keys = heads_.at(attention.inputs[1]);
    const int64_t heads = attention.shape[1].size, size = attention.shape[2].size;
    const int64_t key_heads = graph[attention.inputs[1]].shape[1].size;
    for (int64_t query = 0; query < std::ssize(queries) / size; ++query)
      for (int64_t row = 0; row <= query / heads; ++row) {
        const float* q = &queries[query * size];
        const float* k = &keys[(row * key_heads + query % heads / (heads / key_heads)) * size];
        const double score = std::fabs(std::inner_product(q, q + size, k, 0.0) * attention.number("scale"));
        if (score > largest_) largest_ = score, where_ = attention.name;
      }
  }

  void report(Json::Array& warnings) const {
    constexpr double coarse = 512;       // From here fp16's steps are a half, or 65% of a token's share.
    constexpr double past_mask = 15000;  // A masked score could outweigh a real one.
    if (largest_ <= coarse) return;
    const std::string fact =
        cat("attention scores in ", where_, " reach ", static_cast<int64_t>(std::min(largest_, 1e18)));
    if (largest_ > past_mask)
      throw Error(Code::numeric, {.cause = cat(fact, ", which is too large for the NPU's fp16"),
                                  .remedy = std::string(overflow_remedy)});
    warnings.emplace_back(cat(fact,
                              ", where the NPU's fp16 is coarse, so answers may suffer. Measure it with "
                              "'sixfold verify'; --act int16 holds scores more finely."));
  }

 private:
  std::map<NodeId, std::vector<float>> heads_;
  double largest_ = 0;
  std::string where_;
};

}  // namespace

Json probe_for_npu(const DecoderSource& source, int threads, Json::Array& warnings) {
  const std::vector<Token> tokens = source.probe_tokens(4);
  const PrecisionPlan* plan = source.stage().precision;
  const Graph& graph = source.stage().graph;
  ScoreWatch scores;
  auto decoder = source.reference_decoder(threads, [&](const Node& node, std::span<const float> values) {
    scores.keep(graph, node, values);
    if (!stays_fp16(plan, node)) return;
    require_fp16_range(node, values);
    if (node.op == Op::attention) scores.measure(graph, node);
  });
  if (plan != nullptr) {
    decoder->run(*decoder->new_session(), tokens, Wanted::last, [](int64_t, std::span<float>) {});
    // Watched values are not rounded, and the answer should be that of the rounded model.
    decoder.reset();
    decoder = source.reference_decoder(threads);
  }
  Json probe = Json::object({{"tokens", tokens}});
  const auto session = decoder->new_session();
  remember_sample(*session);
  decoder->run(*session, tokens, Wanted::last, [&](int64_t /*index*/, std::span<float> logits) {
    std::vector<Token> ids(logits.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::stable_sort(ids, std::greater(), [&](Token id) { return logits[id]; });
    ids.resize(std::min<size_t>(ids.size(), 16));
    Json::Array values;
    for (const Token id : ids) values.emplace_back(logits[id]);
    probe.set("ids", ids);
    probe.set("logits", std::move(values));
  });
  scores.report(warnings);
  return probe;
}

Json probe_for_npu(const EncoderSource& source, int threads) {
  const auto encoder = source.reference_encoder(threads, [](const Node& node, std::span<const float> values) {
    require_fp16_range(node, values, "run it with --device cpu, and report the model to us");
  });
  const SequenceRules& rules = encoder->rules();
  const int64_t rows =
      rules.length > 0 ? rules.length : std::min(12 * std::max<int64_t>(rules.group, 1), encoder->context());
  const std::vector<float> results = encoder->run_samples(std::array{Sequence{rows}});
  return Json::object(
      {{"rows", rows}, {"last_row", std::vector(results.end() - encoder->width(), results.end())}});
}

}  // namespace sixfold
