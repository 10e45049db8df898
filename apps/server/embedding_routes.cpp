// /v1/embeddings and /v1/rerank

#include <algorithm>
#include <numeric>

#include "routes.h"

namespace server {
namespace {

constexpr size_t most_texts = 2048;  // OpenAI's.
constexpr const char* cut_it = "split it, or set 'truncate' to true";

sixfold::EmbedOptions read_options(Fields& fields, bool truncates) {
  return {.prompt_name = fields.text("prompt_name"),
          .refuse_long_texts = !fields.boolean("truncate").value_or(truncates)};
}

template <class Results>
void send(Call& call, Json body, const Results& results) {
  int64_t tokens = 0;
  Json served = call.served_by();
  served["truncated"] = Json::array();
  for (size_t index = 0; index < results.size(); ++index) {
    tokens += results[index].tokens;
    if (results[index].truncated) served["truncated"].push_back(index);
  }
  call.count_prompt_tokens(tokens);
  body["model"] = call.offer.name;
  body["usage"] = {{"prompt_tokens", tokens}, {"total_tokens", tokens}};
  body["sixfold"] = served;
  call.reply.send_json(body);
}

}  // namespace

void embeddings(Call& call) {
  Fields& fields = call.fields;
  const Json& input = fields.required("input");
  if (input.is_array() && !input.empty() && (input[0].is_number() || input[0].is_array()))
    fields.fail("input", "has token ids, which would be those of another tokenizer",
                "send text; in LangChain, set check_embedding_ctx_length=False");
  const std::vector<std::string> texts = fields.texts("input", most_texts);
  if (texts.empty()) fields.fail("input", "is empty", "give at least one text");
  const bool as_bytes = fields.choice("encoding_format", {"float", "base64"}) == "base64";
  sixfold::EmbedOptions options = read_options(fields, /*truncates=*/false);
  options.dimensions = fields.integer("dimensions", 1).value_or(0);

  const std::vector<sixfold::Embedding> vectors =
      if_too_long(cut_it, [&] { return call.take_model().model.embed(texts, options, call.callbacks()); });
  Json data = Json::array();
  for (const sixfold::Embedding& vector : vectors) {
    const std::string_view bytes(reinterpret_cast<const char*>(vector.values.data()),
                                 sizeof(float) * vector.values.size());
    data.push_back({{"object", "embedding"},
                    {"index", data.size()},
                    {"embedding", as_bytes ? Json(base64(bytes)) : Json(vector.values)}});
  }
  send(call, {{"object", "list"}, {"data", std::move(data)}}, vectors);
}

void rerank(Call& call) {
  Fields& fields = call.fields;
  const std::string query = fields.required_text("query");
  const Json& given = fields.required("documents");
  if (!given.is_array() || given.empty() || given.size() > most_texts)
    fields.fail("documents", "must be a list of 1 to 2,048 texts");
  std::vector<std::string> documents;
  for (const Json& one : given)
    documents.push_back(one.is_string() ? one.get<std::string>()
                                        : Fields(one, "documents[]").required_text("text"));
  const auto count = std::min<size_t>(fields.integer("top_n", 1).value_or(most_texts), documents.size());
  const bool returns_documents = fields.boolean("return_documents").value_or(true);
  const sixfold::EmbedOptions options = read_options(fields, /*truncates=*/true);

  const std::vector<sixfold::Score> scores = if_too_long(
      cut_it, [&] { return call.take_model().model.rerank(query, documents, options, call.callbacks()); });
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return scores[index].value; });
  order.resize(count);
  Json results = Json::array();
  for (const size_t index : order) {
    results.push_back({{"index", index}, {"relevance_score", scores[index].value}});
    if (returns_documents) results.back()["document"] = {{"text", documents[index]}};
  }
  send(call, {{"id", new_id("rerank-")}, {"results", std::move(results)}}, scores);
}

}  // namespace server
