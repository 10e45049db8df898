#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace sixfold {

inline constexpr uint64_t text_file_limit_bytes = 100'000'000;

// The length of the longest prefix that is whole, valid UTF-8.
size_t valid_utf8_length(std::string_view text);

// Text as people save it, as UTF-8 with "\n" line ends. Takes UTF-8, UTF-16 and UTF-32 with a byte-order
// mark, and the first two without one. Anything else is an error that names `origin`.
std::string decode_text(std::string_view bytes, std::string_view origin);

// The same for bytes that come in pieces, which may end anywhere.
class TextDecoder {
 public:
  struct WideEncoding {
    size_t unit_bytes;
    bool big_endian;
    size_t mark_bytes;
  };

  explicit TextDecoder(std::string_view origin) : origin_(origin) {}

  // The text that is now complete.
  std::string push(std::string_view bytes, bool is_last);

 private:
  std::string take_wide(std::string_view& bytes) const;
  void check(std::string_view text);
  [[noreturn]] void fail(std::string_view problem) const;

  std::string origin_;
  std::string pending_;  // Part of a character, or too little to tell the encoding by.
  bool has_begun_ = false;
  std::optional<WideEncoding> wide_;
  bool follows_return_ = false;
  uint64_t taken_bytes_ = 0;
  int64_t line_ = 1;
};

std::string read_text_file(const Path& path);

}  // namespace sixfold
