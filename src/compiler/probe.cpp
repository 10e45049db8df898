#include "compiler/probe.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sixfold {
namespace {

void require_fp16_range(const Node& node, std::span<const float> values) {
  const auto past = std::ranges::find_if(values, [](float value) { return !(std::fabs(value) <= half_max); });
  if (past == values.end()) return;
  throw Error(Code::numeric, {.cause = cat("the model overflows fp16, which the NPU computes in: ", node.name,
                                           " reaches ", *past, ", and the limit is ", half_max),
                              .remedy = "run it with --device cpu, and report the model to us"});
}

}  // namespace

Json probe_for_npu(const DecoderSource& source, int threads) {
  const std::vector<Token> tokens = source.probe_tokens(4);
  const auto decoder = source.reference_decoder(threads, require_fp16_range);
  Json probe = Json::object({{"tokens", tokens}});
  decoder->run(*decoder->new_session(), tokens, Wanted::last,
               [&](int64_t /*index*/, std::span<float> logits) {
                 std::vector<Token> ids(logits.size());
                 std::iota(ids.begin(), ids.end(), 0);
                 std::ranges::stable_sort(ids, std::greater(), [&](Token id) { return logits[id]; });
                 ids.resize(std::min<size_t>(ids.size(), 16));
                 Json::Array values;
                 for (const Token id : ids) values.emplace_back(logits[id]);
                 probe.set("ids", ids);
                 probe.set("logits", std::move(values));
               });
  return probe;
}

}  // namespace sixfold
