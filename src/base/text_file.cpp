#include "base/text_file.h"

#include <algorithm>
#include <optional>

namespace sixfold {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  size_t unit_bytes;
  bool big_endian;
  size_t mark_bytes;
};

[[noreturn]] void fail_encoding(std::string_view origin, std::string_view problem) {
  throw Error(Code::bad_input, {.cause = cat(origin, " is not readable text: ", problem),
                                .remedy = "save it as plain text in UTF-8"});
}

std::optional<WideEncoding> detect_wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false, 4};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true, 4};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false, 2};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true, 2};
  // With no mark, UTF-16 shows in its spaces, digits and Latin letters, whose high bytes are zero.
  size_t zeros[2] = {0, 0};
  const std::string_view start = bytes.substr(0, 4096);
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  const auto [few, many] = std::minmax(zeros[0], zeros[1]);
  if (bytes.size() % 2 != 0 || many <= 8 * few || many * 32 < start.size()) return std::nullopt;
  return WideEncoding{2, zeros[0] > zeros[1], 0};
}

void append_utf8(std::string& out, uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

std::string decode_wide(std::string_view bytes, WideEncoding encoding, std::string_view origin) {
  size_t at = encoding.mark_bytes;
  const auto next_unit = [&] {
    if (at + encoding.unit_bytes > bytes.size())
      fail_encoding(origin, "it ends in the middle of a character");
    uint32_t unit = 0;
    for (size_t i = 0; i < encoding.unit_bytes; ++i)
      unit = (unit << 8) |
             static_cast<uint8_t>(bytes[at + (encoding.big_endian ? i : encoding.unit_bytes - 1 - i)]);
    at += encoding.unit_bytes;
    return unit;
  };
  std::string text;
  while (at < bytes.size()) {
    uint32_t code = next_unit();
    if (encoding.unit_bytes == 2 && code >> 10 == 0x36) {
      const uint32_t low = next_unit();
      if (low >> 10 == 0x37) code = 0x10000 + ((code & 0x3FFU) << 10) + (low & 0x3FFU);
    }
    if (code > 0x10FFFF || code >> 11 == 0x1B)
      fail_encoding(origin, cat("a broken character ends at byte ", at));
    append_utf8(text, code);
  }
  return text;
}

void normalise_line_ends(std::string& text) {
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool carriage_return = text[i] == '\r';
    if (carriage_return && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[kept++] = carriage_return ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

size_t valid_utf8_length(std::string_view text) {
  constexpr uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
  size_t at = 0;
  while (at < text.size()) {
    const auto lead = static_cast<uint8_t>(text[at]);
    if (lead < 0x80) {
      ++at;
      continue;
    }
    const size_t tail = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    if (lead < 0xC0 || lead >= 0xF8 || at + tail >= text.size()) return at;
    uint32_t code = lead & (0x3FU >> tail);
    for (size_t i = 1; i <= tail; ++i) {
      const auto byte = static_cast<uint8_t>(text[at + i]);
      if (byte >> 6 != 2) return at;
      code = (code << 6) | (byte & 0x3FU);
    }
    if (code < smallest[tail] || code > 0x10FFFF || code >> 11 == 0x1B) return at;
    at += tail + 1;
  }
  return at;
}

std::string decode_text(std::string_view bytes, std::string_view origin) {
  const std::optional<WideEncoding> wide = detect_wide_encoding(bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text = wide ? decode_wide(bytes, *wide, origin) : std::string(bytes);
  normalise_line_ends(text);
  if (const size_t good = std::min(valid_utf8_length(text), text.find('\0')); good < text.size()) {
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, good), '\n');
    fail_encoding(origin,
                  cat("line ", line, text[good] == 0 ? " has a zero byte" : " is not UTF-8 or UTF-16"));
  }
  return text;
}

std::string read_text_file(const Path& path) {
  return decode_text(read_file(path, text_file_limit_bytes), path.string());
}

}  // namespace sixfold
