// RoBERTa (Liu et al., 2019) and XLM-RoBERTa (Conneau et al., 2020): BERT, with positions that start after
// the padding token's id.

#include "models/family.h"

namespace sixfold {
namespace {

TextEncoderParts describe(const Scope& root, const JsonField& json) {
  const Scope model = find_prefix(root, {"", "roberta"}, "embeddings.word_embeddings.weight");
  TextEncoderParts parts = post_norm_encoder(
      model, json, {.names = PostNormLayers::bert_names, .padding = read_token(json["pad_token_id"], 1)});
  parts.types = type_table(model, json, parts.states);
  parts.score = [=, states = parts.states] {
    return first_row_score(root / "classifier.dense", root / "classifier.out_proj", states);
  };
  return parts;
}

}  // namespace

Family roberta_family() {
  return {.name = "XLM-RoBERTa, RoBERTa",
          .kinds = {{"xlm-roberta", "XLMRobertaModel", Task::embedding},
                    {"xlm-roberta", "XLMRobertaForMaskedLM", Task::embedding},
                    {"xlm-roberta", "XLMRobertaForSequenceClassification", Task::reranking},
                    {"roberta", "RobertaModel", Task::embedding},
                    {"roberta", "RobertaForMaskedLM", Task::embedding},
                    {"roberta", "RobertaForSequenceClassification", Task::reranking}},
          .describe_encoder = describe,
          .other_weights = {"pooler.", "roberta.pooler.", "lm_head.", "classifier."},
          .examples = {"intfloat/multilingual-e5-base", "BAAI/bge-reranker-v2-m3"}};
}

}  // namespace sixfold
