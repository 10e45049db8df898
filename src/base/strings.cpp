#include "base/strings.h"

#include <array>
#include <charconv>

namespace sixfold {
namespace {

std::string format_number(double number, std::chars_format format, int precision) {
  std::array<char, 64> buffer{};
  const auto result = std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format, precision);
  return {buffer.data(), result.ptr};
}

}  // namespace

void detail::append(std::string& out, double number) {
  out += format_number(number, std::chars_format::general, 6);
}

std::string quote(std::string_view text) {
  constexpr size_t longest = 200;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "'";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool starts_character = (byte & 0xC0) != 0x80;
    if (out.size() > longest && starts_character) return out + "...'";
    if (byte < 0x20 || byte == 0x7F) {
      out += cat("\\x", hex[byte >> 4], hex[byte & 15]);
    } else {
      out += letter;
    }
  }
  return out + "'";
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1000) return cat(bytes, " bytes");
  auto size = static_cast<double>(bytes);
  std::string_view unit;
  for (const std::string_view next : {"kB", "MB", "GB", "TB"}) {
    if (size < 1000) break;
    size /= 1000;
    unit = next;
  }
  return cat(format_number(size, std::chars_format::fixed, size < 10 ? 1 : 0), " ", unit);
}

std::string to_lower(std::string_view text) {
  std::string out(text);
  for (char& letter : out)
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\n\r\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

}  // namespace sixfold
