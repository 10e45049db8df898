#include "base/hash.h"

#include <array>

#include "shim/hash.h"

namespace sixfold {

Sha256::Sha256() : hasher_(shim_sha256_new(), shim_sha256_free) {}

void Sha256::update(std::span<const std::byte> bytes) {
  shim_sha256_update(hasher_.get(), bytes.data(), bytes.size());
}

std::string Sha256::hex() const {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<uint8_t, 32> digest{};
  shim_sha256_digest(hasher_.get(), digest.data());
  std::string text;
  for (const uint8_t byte : digest) {
    text += digits[byte >> 4];
    text += digits[byte & 15];
  }
  return text;
}

std::string sha256_of_text(std::string_view text) {
  Sha256 hasher;
  hasher.update(std::as_bytes(std::span(text)));
  return hasher.hex();
}

std::string sha256_of_file(const Path& path) {
  Sha256 hasher;
  read_in_pieces(path, [&](std::span<const std::byte> piece) { hasher.update(piece); });
  return hasher.hex();
}

}  // namespace sixfold
