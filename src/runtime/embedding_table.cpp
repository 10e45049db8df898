#include "runtime/embedding_table.h"

#include <memory>
#include <vector>

namespace sixfold {
namespace {

// Rows of fp16, with no header.
EmbeddingTable in_plain_file(const Path& path, int64_t vocabulary, int64_t width) {
  const auto reader = std::make_shared<const FileReader>(path);
  return {vocabulary, width,
          [reader, stored = std::vector<Half>(width)](Token token, std::span<float> row) mutable {
            reader->read_at(token * stored.size() * sizeof(Half), std::as_writable_bytes(std::span(stored)));
            half_to_float(stored, row);
          }};
}

}  // namespace

std::vector<float> EmbeddingTable::read_all() const {
  std::vector<float> rows(vocabulary * width);
  for (Token row = 0; row < vocabulary; ++row) read_row(row, std::span(rows).subspan(row * width, width));
  return rows;
}

EmbeddingTable EmbeddingTable::in_memory(Matrix matrix) {
  const auto kept = std::make_shared<const Matrix>(std::move(matrix));
  return {kept->view().rows, kept->view().columns,
          [kept](Token token, std::span<float> row) { kept->view().dequantise_row(token, row); }};
}

EmbeddingTable EmbeddingTable::in_bundle(const Bundle& bundle) {
  if (const QhexrtManifest* manifest = bundle.qhexrt())
    return in_plain_file(bundle.file(manifest->embeddings), manifest->vocabulary, manifest->hidden);
  std::optional<EmbeddingTable> table =
      in_file(bundle.file(bundle.manifest()["embeddings"].string()), embedding_tensor);
  if (!table) bundle.fail("it has no sound embedding table");
  return std::move(*table);
}

std::optional<EmbeddingTable> EmbeddingTable::in_file(const Path& path, std::string_view name) {
  const auto file =
      std::make_shared<const SafetensorsFile>(path, Code::bad_bundle, std::string(Bundle::damage_remedy));
  const std::optional<MatrixView> table = find_matrix(*file, name);
  if (!table || table->values.empty()) return std::nullopt;
  const auto reader = std::make_shared<const FileReader>(path);
  std::vector<std::byte> buffer(table->values.size() / table->rows);
  return EmbeddingTable{table->rows, table->columns,
                        [file, reader, table = *table, buffer](Token token, std::span<float> row) mutable {
                          MatrixView stored = table.some_rows(token, 1);
                          reader->read_at(file->offset_of(stored.values), buffer);
                          stored.values = buffer;
                          stored.dequantise_row(0, row);
                        }};
}

FindTable tables_of(const Bundle& bundle, const JsonField& stage) {
  return [path = bundle.file(stage["tables"].string())](std::string_view name) {
    return EmbeddingTable::in_file(path, name);
  };
}

}  // namespace sixfold
