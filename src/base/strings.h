#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace sixfold {

namespace detail {
inline void append(std::string& out, std::string_view text) { out += text; }
inline void append(std::string& out, char letter) { out += letter; }
void append(std::string& out, double number);
template <std::integral T>
void append(std::string& out, T number) {
  out += std::to_string(number);
}
// std::filesystem::path, without including its header everywhere.
template <class Path>
  requires requires(const Path& path) { path.generic_string(); }
void append(std::string& out, const Path& path) {
  out += path.string();
}
}  // namespace detail

// Joins strings, numbers and paths into one string.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (detail::append(out, parts), ...);
  return out;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string out;
  std::string_view gap;
  for (const auto& item : items) {
    out += gap;
    detail::append(out, item);
    gap = separator;
  }
  return out;
}

// Untrusted text for a message: in quotes, control characters escaped, cut short if it is long.
std::string quote(std::string_view text);

// "1.5 GB", "12 MB", "300 bytes". Units are decimal.
std::string format_bytes(uint64_t bytes);

std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);  // Of ASCII's white space.

}  // namespace sixfold
