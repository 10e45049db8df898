#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"

namespace sixfold {

// A file, a pipe or memory, which can be looked at before it is read. It waits for no more than it is asked.
class ByteSource {
 public:
  explicit ByteSource(const Path& path);  // "-" is standard input.
  ByteSource(std::span<const std::byte> bytes, std::string name);

  const std::string& name() const { return name_; }
  std::optional<uint64_t> size() const { return size_; }  // A pipe has none, and cannot seek.
  uint64_t position() const { return position_; }

  // The next `count` bytes, or fewer at the end. They are valid until the next call of peek or read.
  std::string_view peek(size_t count);
  // Takes as many whole units as have arrived, but at least one, and at most `most` bytes. Empty at the end.
  std::string_view read(size_t most, size_t unit = 1);
  // False if the end comes first.
  bool skip(uint64_t count);
  void seek(uint64_t position);
  // Moves all of an unread pipe into a temporary file, which can seek.
  void spool();

 private:
  bool fetch();

  std::string name_;
  Descriptor file_;
  std::span<const std::byte> memory_;
  std::optional<uint64_t> size_;
  uint64_t origin_ = 0;  // Standard input may be a file that was partly read.
  uint64_t position_ = 0;
  std::string buffer_;
  size_t taken_ = 0;  // Of buffer_.
  bool has_ended_ = false;
};

// The unsigned number in `size` bytes at `offset`. What lies past the end of `bytes` counts as zeros.
uint64_t big_endian(std::string_view bytes, size_t offset, size_t size);
uint64_t little_endian(std::string_view bytes, size_t offset, size_t size);

inline bool has_at(std::string_view bytes, size_t offset, std::string_view wanted) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(wanted);
}

}  // namespace sixfold
