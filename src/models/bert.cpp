// BERT (Devlin et al., 2019), and the models that share its shape: MiniLM, E5, BGE and their cross-encoders.

#include "models/family.h"

namespace sixfold {
namespace {

TextEncoderParts describe(const Scope& root, const JsonField& json) {
  const Scope model = find_prefix(root, {"", "bert"}, "embeddings.word_embeddings.weight");
  TextEncoderParts parts = post_norm_encoder(model, json, {.names = PostNormLayers::bert_names});
  parts.types = type_table(model, json, parts.states);
  parts.score = [=, states = parts.states] {
    return first_row_score(model / "pooler.dense", root / "classifier", states);
  };
  return parts;
}

}  // namespace

Family bert_family() {
  return {.name = "BERT, MiniLM, E5, BGE",
          .kinds = {{"bert", "BertModel", Task::embedding},
                    {"bert", "BertForMaskedLM", Task::embedding},
                    {"bert", "BertForPreTraining", Task::embedding},
                    {"bert", "BertForSequenceClassification", Task::reranking}},
          .describe_encoder = describe,
          .other_weights = {"pooler.", "bert.pooler.", "cls.", "classifier."},
          .examples = {"sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2",
                       "cross-encoder/ms-marco-MiniLM-L6-v2"},
          .real_on_cpu = "sentence-transformers/all-MiniLM-L6-v2",
          .real_on_emulator = "sentence-transformers/all-MiniLM-L6-v2"};
}

}  // namespace sixfold
