#include "media/mp3_frames.h"

#include <array>

namespace sixfold {
namespace {

// From the top, a header has 11 ones, 2 bits of version, 2 of layer, 1 for no checksum, 4 of bit rate, 2 of
// sample rate, 1 of padding, 1 private, and 2 of channel mode.
std::optional<Mp3Frame> parse_header(uint64_t header) {
  static constexpr std::array rates = {44100, 48000, 32000, 0};
  static constexpr std::array mpeg1_kbps = {0,   32,  40,  48,  56,  64,  80,  96,
                                            112, 128, 160, 192, 224, 256, 320, 0};
  static constexpr std::array mpeg2_kbps = {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0};
  const uint64_t version = header >> 19 & 3;
  if (header >> 21 != 0x7FF || version == 1 || (header >> 17 & 3) != 1) return std::nullopt;
  const bool is_mpeg1 = version == 3;
  const int rate = rates[header >> 10 & 3] / (is_mpeg1 ? 1 : version == 2 ? 2 : 4);
  const int kbps = (is_mpeg1 ? mpeg1_kbps : mpeg2_kbps)[header >> 12 & 15];
  if (rate == 0 || kbps == 0) return std::nullopt;
  const int64_t samples = is_mpeg1 ? 1152 : 576;
  return Mp3Frame{rate, (header >> 6 & 3) == 3 ? 1 : 2, samples,
                  samples * kbps * 125 / rate + (header >> 9 & 1)};
}

bool is_summary(const Mp3Frame& frame, std::string_view bytes) {
  const bool is_mono = frame.channels == 1;
  const size_t after_side_info = 4 + (frame.samples == 1152 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));
  return has_at(bytes, after_side_info, "Xing") || has_at(bytes, after_side_info, "Info") ||
         has_at(bytes, 36, "VBRI");
}

}  // namespace

bool skip_id3_tags(ByteSource& source) {
  for (bool found = false;; found = true) {
    const std::string_view header = source.peek(10);
    const uint64_t size = big_endian(header, 6, 4);  // Seven bits to a byte.
    if (header.size() < 10 || !header.starts_with("ID3") || big_endian(header, 3, 1) > 4 ||
        size & 0x8080'8080)
      return found;
    const uint64_t footer = header[5] & 0x10 ? 10 : 0;
    source.skip(10 + (size >> 24 << 21 | (size >> 16 & 127) << 14 | (size >> 8 & 127) << 7 | (size & 127)) +
                footer);
  }
}

bool Mp3Frames::skip_tag() {
  constexpr size_t id3v1_bytes = 128, ape_header_bytes = 32;
  if (skip_id3_tags(source_)) return true;
  if (stray_bytes_ > 0) return false;  // Three letters alone are too likely in damage.
  if (source_.peek(3) == "TAG") return source_.skip(id3v1_bytes);
  if (source_.peek(8) != "APETAGEX") return false;
  const std::string_view header = source_.peek(ape_header_bytes);
  const bool leads_items = little_endian(header, 20, 4) >> 29 & 1;
  return source_.skip(ape_header_bytes + (leads_items ? little_endian(header, 12, 4) : 0));
}

// Any bytes look like a header now and then, so more must follow where it says.
bool Mp3Frames::starts_run(const Mp3Frame& frame) {
  size_t offset = frame.bytes;
  for (int more = 0; more < 3; ++more) {
    const std::string_view bytes = source_.peek(offset + 4);
    if (bytes.size() < offset + 4) return more > 0 || stray_bytes_ == 0;
    const auto next = parse_header(big_endian(bytes, offset, 4));
    if (!next || !next->is_like(frame)) return false;
    offset += next->bytes;
  }
  return true;
}

std::optional<Mp3Frame> Mp3Frames::find(uint64_t most_stray_bytes) {
  stray_bytes_ = 0;
  while (stray_bytes_ <= most_stray_bytes && !source_.peek(1).empty()) {
    auto frame = parse_header(big_endian(source_.peek(4), 0, 4));
    if (frame && ((stray_bytes_ == 0 && last_ && frame->is_like(*last_)) || starts_run(*frame))) {
      const std::string_view bytes = source_.peek(frame->bytes);
      if (bytes.size() < frame->bytes) {
        is_cut_off_ = true;
        break;
      }
      frame->is_summary = is_summary(*frame, bytes);
      return last_ = frame;
    }
    if (!skip_tag()) stray_bytes_ += source_.read(1).size();
  }
  return std::nullopt;
}

}  // namespace sixfold
