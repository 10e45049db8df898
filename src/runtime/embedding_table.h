#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/token.h"
#include "bundle/bundle.h"
#include "quant/matrix.h"

namespace sixfold {

// The host's table of a row for each token. One thread at a time may read it.
struct EmbeddingTable {
  int64_t vocabulary = 0;
  int64_t width = 0;
  std::function<void(Token token, std::span<float> row)> read_row;

  std::vector<float> read_all() const;

  static EmbeddingTable in_memory(Matrix matrix);
  // Reads each row from the bundle's file when it is asked for. A mapping would make most of the table
  // resident, because the system maps in the pages around each row too.
  static EmbeddingTable in_bundle(const Bundle& bundle);
  // Another matrix of a file of tables. Nothing if it has none of that name.
  static std::optional<EmbeddingTable> in_file(const Path& path, std::string_view name);
};

// What a bundle calls the matrix in that file.
inline constexpr std::string_view embedding_tensor = "embeddings";
inline constexpr std::string_view position_tensor = "positions";  // A row for each position, if it has those.

// An encoder's tables by name, from a bundle or a checkpoint.
using FindTable = std::function<std::optional<EmbeddingTable>(std::string_view name)>;
FindTable tables_of(const Bundle& bundle, const JsonField& stage);

}  // namespace sixfold
