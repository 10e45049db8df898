#include "runtime/token_rows.h"

#include <algorithm>
#include <random>

namespace sixfold {

TokenRows::TokenRows(const FindTable& find, std::optional<int64_t> padding)
    : words_(find(embedding_tensor)),
      positions_(find("positions")),
      types_(find("types")),
      padding_(padding) {
  if (!words_ || positions_.value_or(*words_).width != words_->width ||
      types_.value_or(*words_).width != words_->width)
    throw Error(Code::bad_bundle, {.cause = "the bundle has no sound embedding table",
                                   .remedy = std::string(Bundle::damage_remedy)});
  vocabulary_ = words_->vocabulary;
  row_.resize(words_->width);
}

void TokenRows::append(std::span<const Token> tokens, std::span<const Token> types,
                       std::vector<float>& rows) const {
  int64_t position = padding_ ? *padding_ + 1 : 0;
  const bool has_types = !types.empty() && types_ && types_->vocabulary > 1;
  for (size_t i = 0; i < tokens.size(); ++i) {
    rows.resize(rows.size() + row_.size());
    const std::span<float> sum = std::span(rows).last(row_.size());
    add_row(words_, tokens[i], sum);
    add_row(types_, has_types ? types[i] : 0, sum);
    add_row(positions_, tokens[i] == padding_ ? tokens[i] : position++, sum);
  }
}

void TokenRows::add_row(const std::optional<EmbeddingTable>& table, int64_t index,
                        std::span<float> sum) const {
  if (!table) return;
  if (index < 0 || index >= table->vocabulary)
    throw Error(Code::bad_checkpoint,
                {.cause = cat("the tokenizer gave the id ", index, ", and the model's table has ",
                              table->vocabulary, " rows"),
                 .remedy = "check that the tokenizer belongs to this model"});
  table->read_row(static_cast<Token>(index), row_);
  std::ranges::transform(sum, row_, sum.begin(), std::plus());
}

EncoderPorts TokenRows::ports(int64_t width) const {
  return {.width = width, .sample = [own = *this](int64_t rows, uint32_t seed, InputRows& inputs) {
            std::mt19937 random(seed);
            std::vector<Token> tokens(rows);
            for (Token& token : tokens) token = static_cast<Token>(random() % own.vocabulary_);
            own.append(tokens, {}, inputs[0]);
          }};
}

}  // namespace sixfold
