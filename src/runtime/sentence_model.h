#pragma once

#include <map>
#include <string>

#include "runtime/token_rows.h"
#include "text/tokenizer.h"

namespace sixfold {

// All that the host does for an embedding model or a reranker. It stands in for the files of
// sentence-transformers in a bundle.
struct SentenceSettings {
  int64_t width = 0;       // Of the graph's result.
  int64_t dimensions = 0;  // Of it that are kept by default.
  bool is_normalised = false;
  bool applies_sigmoid = false;  // To a reranker's score.
  bool lowers_case = false;
  bool pools_prompt = true;
  std::optional<int64_t> padding;  // As for TokenRows.
  std::map<std::string, std::string> prompts;
  std::string default_prompt;  // A name, or empty.

  static SentenceSettings from_json(const JsonField& json);
  Json to_json() const;
};

struct EmbedOptions {
  // What goes before each text: by name, or as given. By default, the model's default prompt.
  std::optional<std::string> prompt_name;
  std::optional<std::string> prompt;
  // Keeps only the first so many, of unit length again if they were. 0 for the default.
  int64_t dimensions = 0;
  bool refuses_long_texts = false;  // Rather than cut them.
};

// A row for each text, in their order.
struct Vectors {
  int64_t width = 0;
  std::vector<float> values;
  std::vector<int64_t> tokens;  // That were read.
  std::vector<uint8_t> truncated;
};

// An embedding model or a reranker. Any number of threads may share it.
class SentenceModel {
 public:
  static std::unique_ptr<SentenceModel> load(const Bundle& bundle, const RunOptions& options,
                                             const Observer& observer);
  // `folder` has the tokenizer. The encoder has the ports of `rows`.
  SentenceModel(const Path& folder, SentenceSettings settings, TokenRows rows,
                std::unique_ptr<Encoder> encoder);

  const SentenceSettings& settings() const { return settings_; }
  Encoder& encoder() const { return *encoder_; }

  // A text with no tokens at all gives zeros.
  Vectors embed(std::span<const std::string_view> texts, const EmbedOptions& options,
                const Observer& observer) const;
  // A score for each document. The prompt goes before the query.
  Vectors rerank(std::string_view query, std::span<const std::string_view> documents,
                 const EmbedOptions& options, const Observer& observer) const;

 private:
  using Encode = std::function<Tokenizer::Fitted(size_t index)>;
  Vectors run(size_t count, const Encode& encode, int64_t unpooled, const EmbedOptions& options,
              const Observer& observer) const;
  std::string prompt_for(const EmbedOptions& options) const;
  int64_t unpooled_rows(const std::string& prompt) const;
  int64_t dimensions_for(const EmbedOptions& options) const;

  SentenceSettings settings_;
  Tokenizer tokenizer_;
  TokenRows rows_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace sixfold
