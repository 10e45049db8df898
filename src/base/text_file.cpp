#include "base/text_file.h"

#include <algorithm>
#include <bit>

namespace sixfold {
namespace {

using namespace std::string_view_literals;

using WideEncoding = TextDecoder::WideEncoding;

std::optional<WideEncoding> detect_wide_encoding(std::string_view bytes, bool is_whole) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false, 4};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true, 4};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false, 2};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true, 2};
  // With no mark, UTF-16 shows in its spaces, digits and Latin letters, whose high bytes are zero.
  size_t zeros[2] = {0, 0};
  const std::string_view start = bytes.substr(0, 4096);
  for (size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == 0 ? 1 : 0;
  const auto [few, many] = std::minmax(zeros[0], zeros[1]);
  if ((is_whole && bytes.size() % 2 != 0) || many <= 8 * few || many * 32 < start.size()) return std::nullopt;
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

void normalise_line_ends(std::string& text, bool& follows_return) {
  size_t kept = 0;
  for (const char letter : text)
    if (!std::exchange(follows_return, letter == '\r') || letter != '\n')
      text[kept++] = letter == '\r' ? '\n' : letter;
  text.resize(kept);
}

// Without a last character that may yet be completed.
std::string_view without_open_end(std::string_view text) {
  for (size_t back = 1; back <= std::min<size_t>(3, text.size()); ++back) {
    const auto byte = static_cast<uint8_t>(text[text.size() - back]);
    if (byte >> 6 != 2)
      return std::countl_one(byte) > static_cast<int>(back) ? text.substr(0, text.size() - back) : text;
  }
  return text;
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

std::string TextDecoder::push(std::string_view bytes, bool is_last) {
  const std::string joined = pending_.empty() ? "" : cat(pending_, bytes);
  if (!joined.empty()) bytes = joined;
  std::string text;
  if (!has_begun_ && (is_last || bytes.size() >= 4)) {
    has_begun_ = true;
    wide_ = detect_wide_encoding(bytes, is_last);
    taken_bytes_ = wide_ ? wide_->mark_bytes : bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    bytes.remove_prefix(taken_bytes_);
  }
  const size_t size = bytes.size();
  if (wide_) {
    text = take_wide(bytes);
  } else if (has_begun_) {
    text = is_last ? bytes : without_open_end(bytes);
    bytes.remove_prefix(text.size());
  }
  if (is_last && !bytes.empty()) fail("it ends in the middle of a character");
  taken_bytes_ += size - bytes.size();
  pending_ = bytes;
  normalise_line_ends(text, follows_return_);
  check(text);
  return text;
}

std::string TextDecoder::take_wide(std::string_view& bytes) const {
  const auto [unit_bytes, big_endian, mark_bytes] = wide_.value_or(WideEncoding{2, false, 0});
  const auto unit_at = [&](size_t at) {
    uint32_t unit = 0;
    for (size_t i = 0; i < unit_bytes; ++i)
      unit = (unit << 8) | static_cast<uint8_t>(bytes[at + (big_endian ? i : unit_bytes - 1 - i)]);
    return unit;
  };
  std::string text;
  size_t at = 0;
  while (at + unit_bytes <= bytes.size()) {
    uint32_t code = unit_at(at);
    const bool starts_pair = unit_bytes == 2 && code >> 10 == 0x36;
    if (starts_pair && at + 4 > bytes.size()) break;
    if (starts_pair && unit_at(at + 2) >> 10 == 0x37)
      code = 0x10000 + ((code & 0x3FFU) << 10) + (unit_at(at + 2) & 0x3FFU);
    at += starts_pair ? 4 : unit_bytes;
    if (code > 0x10FFFF || code >> 11 == 0x1B)
      fail(cat("a broken character ends at byte ", taken_bytes_ + at));
    append_utf8(text, code);
  }
  bytes.remove_prefix(at);
  return text;
}

void TextDecoder::check(std::string_view text) {
  const size_t good = std::min(valid_utf8_length(text), text.find('\0'));
  line_ += std::ranges::count(text.substr(0, good), '\n');
  if (good < text.size())
    fail(cat("line ", line_, text[good] == 0 ? " has a zero byte" : " is not UTF-8 or UTF-16"));
}

void TextDecoder::fail(std::string_view problem) const {
  throw Error(Code::bad_input, {.cause = cat(origin_, " is not readable text: ", problem),
                                .remedy = "save it as plain text in UTF-8"});
}

std::string decode_text(std::string_view bytes, std::string_view origin) {
  return TextDecoder(origin).push(bytes, /*is_last=*/true);
}

std::string read_text_file(const Path& path) {
  return decode_text(read_file(path, text_file_limit_bytes), path.string());
}

}  // namespace sixfold
