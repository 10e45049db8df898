#pragma once

#include <cstdint>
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

std::string read_text_file(const Path& path);

}  // namespace sixfold
