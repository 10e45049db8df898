#include "media/data_url.h"

#include <cstdint>

#include "base/error.h"

namespace sixfold {

std::string decode_data_url(std::string_view url, std::string_view origin) {
  const auto fail = [&](const std::string& problem) {
    return Error(Code::bad_input, {.cause = cat(origin, " ", problem),
                                   .remedy = "give the picture's bytes, or a URL that starts with "
                                             "data:image/png;base64, (Sixfold downloads no pictures)"});
  };
  const size_t comma = url.find(',');
  const std::string header = comma > 256 ? "" : to_lower(url.substr(0, comma));
  if (!header.starts_with("data:") || !header.ends_with(";base64"))
    throw fail(cat("is ", quote(url), ", which is not a data URL in base64"));
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const char letter : url.substr(comma + 1)) {
    if (letter == '=' || letter == '\n' || letter == '\r' || letter == ' ') continue;
    const size_t digit = digits.find(letter == '-' ? '+' : letter == '_' ? '/' : letter);
    if (digit == std::string_view::npos) throw fail("has a character that base64 does not");
    bits = bits << 6 | static_cast<uint32_t>(digit);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

}  // namespace sixfold
