#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"

struct ShimSha256;

namespace sixfold {

class Sha256 {
 public:
  Sha256();
  void update(std::span<const std::byte> bytes);
  std::string hex() const;  // Of everything given so far, in lower case.

 private:
  std::unique_ptr<ShimSha256, void (*)(ShimSha256*)> hasher_;
};

std::string sha256_of_text(std::string_view text);
std::string sha256_of_file(const Path& path);  // In constant memory.

}  // namespace sixfold
