#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/files.h"

namespace sixfold {

// A whole file, mapped read-only. Copies share the mapping.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);

  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }
  // Takes these pages, and 2 MiB on each side, out of resident memory. They are read again if they are used.
  void evict(std::span<const std::byte> part) const;

 private:
  std::shared_ptr<const std::byte> data_;
  size_t size_ = 0;
};

}  // namespace sixfold
