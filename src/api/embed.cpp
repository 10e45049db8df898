// Embeddings and reranking.

#include "api/boundary.h"
#include "api/model.h"
#include "bundle/task.h"

using namespace sixfold;
using namespace sixfold::api;

namespace {

// Keeps what the public fields point to.
struct OwnedVectors : sixfold_vectors {
  explicit OwnedVectors(Vectors from) : sixfold_vectors{}, vectors(std::move(from)) {
    values = vectors.values.data();
    count = vectors.tokens.size();
    dimensions = vectors.width;
    tokens = vectors.tokens.data();
    truncated = vectors.truncated.data();
  }

  Vectors vectors;
};

EmbedOptions to_embed_options(const sixfold_embed_options* options) {
  const sixfold_embed_options given = read_struct(options);
  check_flags(given.flags, SIXFOLD_EMBED_REFUSE_LONG_TEXTS);
  EmbedOptions out{.dimensions = given.dimensions,
                   .refuses_long_texts = (given.flags & SIXFOLD_EMBED_REFUSE_LONG_TEXTS) != 0};
  if (given.prompt_name != nullptr) out.prompt_name = required_text(given.prompt_name, "prompt's name");
  if (given.prefix != nullptr) out.prompt = required_text(given.prefix, "prefix");
  return out;
}

std::vector<std::string_view> to_texts(const char* const* texts, size_t count) {
  std::vector<std::string_view> views(count);
  for (size_t i = 0; i < count; ++i)
    views[i] = required_text((&required(texts, "texts"))[i], cat("text ", i + 1));
  return views;
}

const SentenceModel& model_for(const sixfold_model* model, std::string_view task) {
  required(model, "model").require_task(task);
  return *model->sentences;
}

}  // namespace

sixfold_status sixfold_embed(const sixfold_model* model, const char* const* texts, size_t count,
                             const sixfold_embed_options* options, const sixfold_callbacks* callbacks,
                             sixfold_vectors** vectors) {
  return guard(vectors, [&] {
    return new OwnedVectors(
        model_for(model, task::embedding)
            .embed(to_texts(texts, count), to_embed_options(options), to_observer(callbacks)));
  });
}

sixfold_status sixfold_rerank(const sixfold_model* model, const char* query, const char* const* documents,
                              size_t count, const sixfold_embed_options* options,
                              const sixfold_callbacks* callbacks, sixfold_vectors** scores) {
  return guard(scores, [&] {
    return new OwnedVectors(model_for(model, task::reranking)
                                .rerank(required_text(query, "query"), to_texts(documents, count),
                                        to_embed_options(options), to_observer(callbacks)));
  });
}

void sixfold_vectors_free(sixfold_vectors* vectors) { delete static_cast<OwnedVectors*>(vectors); }
