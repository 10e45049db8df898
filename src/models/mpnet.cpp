// MPNet (Song et al., 2020): RoBERTa, with a bias on attention by distance that all layers share.

#include <algorithm>
#include <cmath>

#include "models/family.h"

namespace sixfold {
namespace {

constexpr int64_t buckets = 32;
constexpr int64_t reach = 128;

// T5's (Raffel et al., 2020): half are for later keys. Of each half, eight are for exact distances, and the
// rest widen by a factor of sqrt(2) each.
int64_t bucket_of(int64_t offset) {
  constexpr int64_t half = buckets / 2, exact = half / 2;
  const int64_t distance = std::abs(offset);
  int64_t bucket = std::min(distance, exact);
  while (bucket < half - 1 && distance >= exact &&
         distance * distance >= exact * exact << (bucket + 1 - exact))
    ++bucket;
  return (offset > 0 ? half : 0) + bucket;
}

Value distance_bias(const Scope& scope, int64_t heads) {
  const std::vector<float> table = (scope / "weight").values({buckets, heads});
  std::vector<float> bias;
  for (int64_t head = 0; head < heads; ++head)
    for (int64_t offset = -reach; offset <= reach; ++offset)
      bias.push_back(table[bucket_of(offset) * heads + head]);
  return (scope / "by_distance").computed(std::move(bias));
}

TextEncoderParts describe(const Scope& root, const JsonField& json) {
  require_one_of(json["relative_attention_num_buckets"], {buckets});
  const Scope model = find_prefix(root, {"", "mpnet"}, "embeddings.word_embeddings.weight");
  const Value bias =
      distance_bias(model / "encoder.relative_attention_bias", read_size(json["num_attention_heads"], 12));
  TextEncoderParts parts =
      post_norm_encoder(model, json,
                        {.names = {"attention.attn.q", "attention.attn.k", "attention.attn.v",
                                   "attention.attn.o", "attention.LayerNorm"},
                         .bias = bias,
                         .padding = 1});
  parts.score = [=, states = parts.states] {
    return first_row_score(root / "classifier.dense", root / "classifier.out_proj", states);
  };
  return parts;
}

}  // namespace

Family mpnet_family() {
  return {.name = "MPNet",
          .kinds = {{"mpnet", "MPNetModel", Task::embedding},
                    {"mpnet", "MPNetForMaskedLM", Task::embedding},
                    {"mpnet", "MPNetForSequenceClassification", Task::reranking}},
          .describe_encoder = describe,
          .other_weights = {"pooler.", "mpnet.pooler.", "lm_head.", "classifier."},
          .examples = {"sentence-transformers/all-mpnet-base-v2"},
          .real_on_cpu = "sentence-transformers/all-mpnet-base-v2"};
}

}  // namespace sixfold
