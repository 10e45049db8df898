#pragma once

#include "runtime/embedding_table.h"
#include "runtime/encoder.h"

namespace sixfold {

// A text encoder's input: for each token, the sum of its rows in the host's tables. One thread at a time may
// use it.
class TokenRows {
 public:
  // `padding` is the token whose id is its position, in a model whose other positions count on from there.
  TokenRows(const FindTable& find, std::optional<int64_t> padding);

  // `types` may be empty.
  void append(std::span<const Token> tokens, std::span<const Token> types, std::vector<float>& rows) const;
  EncoderPorts ports(int64_t width) const;

 private:
  void add_row(const std::optional<EmbeddingTable>& table, int64_t index, std::span<float> sum) const;

  std::optional<EmbeddingTable> words_;
  std::optional<EmbeddingTable> positions_;
  std::optional<EmbeddingTable> types_;
  std::optional<int64_t> padding_;
  int64_t vocabulary_ = 0;
  mutable std::vector<float> row_;
};

}  // namespace sixfold
