#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "base/weight_source.h"

namespace sixfold {

// A mapped safetensors file. Opening it checks the whole header against the file, so every view is in bounds.
class SafetensorsFile final : public WeightSource {
 public:
  // Faults in the file are reported with this code and remedy.
  SafetensorsFile(const Path& path, Code code, const std::string& remedy);

  // Throws for a tensor of a type that DType lacks.
  std::optional<TensorView> find(std::string_view name) const override;
  std::vector<std::string> names() const override;
  void evict(std::string_view name) const override;

  // Where in the file these bytes of one of its views lie.
  uint64_t offset_of(std::span<const std::byte> bytes) const { return bytes.data() - file_.bytes().data(); }

 private:
  struct Entry {
    std::string type;  // As the file spells it.
    Dims dims;
    std::span<const std::byte> bytes;
  };

  Path path_;
  MappedFile file_;
  std::map<std::string, Entry, std::less<>> entries_;
};

// Writes a safetensors file one tensor at a time, in bounded memory. The header comes first, so room for it
// is set aside from the number of tensors. The format allows no gaps, so tensors named "pad.N" fill them.
class SafetensorsWriter {
 public:
  static constexpr size_t alignment = 64;  // Of each tensor, from the start of the file.

  SafetensorsWriter(const Path& path, size_t most_tensors);
  void add(std::string_view name, DType type, const Dims& dims, std::span<const std::byte> bytes);
  void finish();

 private:
  void append(std::string_view name, DType type, const Dims& dims, std::span<const std::byte> bytes);

  FileWriter file_;
  size_t header_room_;
  std::string header_;
  uint64_t data_bytes_ = 0;
};

}  // namespace sixfold
