// symphonia's reader is not used, as it stops at the made-up sizes of a pipe, and waits for whole packets.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "media/audio_decoder.h"

namespace sixfold {
namespace {

static_assert(std::endian::native == std::endian::little);

float from_unsigned_byte(const char* bytes) { return (static_cast<uint8_t>(*bytes) - 128) / 128.0F; }

template <int size>
float from_integer(const char* bytes) {
  uint32_t bits = 0;
  for (int i = 0; i < size; ++i) bits |= uint32_t{static_cast<uint8_t>(bytes[i])} << (8 * (4 - size + i));
  return static_cast<float>(static_cast<int32_t>(bits)) * 0x1p-31F;
}

template <class Real>
float from_real(const char* bytes) {
  Real value;
  std::memcpy(&value, bytes, sizeof(value));
  return static_cast<float>(value);
}

// G.711's codes are a sign, three bits of exponent and four of mantissa, with some bits inverted.
float from_a_law(const char* bytes) {
  const int code = static_cast<uint8_t>(*bytes) ^ 0x55, exponent = code >> 4 & 7, step = 2 * (code & 15) + 1;
  const int level = exponent == 0 ? step : (32 + step) << (exponent - 1);
  return (code & 0x80 ? level : -level) / 4096.0F;
}

float from_mu_law(const char* bytes) {
  const int code = static_cast<uint8_t>(*bytes) ^ 0xFF,
            level = ((2 * (code & 15) + 33) << (code >> 4 & 7)) - 33;
  return (code & 0x80 ? -level : level) / 8192.0F;
}

struct Encoding {
  uint64_t tag;
  uint64_t size;
  void (*convert)(std::string_view bytes, std::span<float> samples);
};

template <float (*convert)(const char*), uint64_t size>
constexpr Encoding encoding(uint64_t tag) {
  return {tag, size, [](std::string_view bytes, std::span<float> samples) {
            for (size_t i = 0; i < samples.size(); ++i) samples[i] = convert(&bytes[i * size]);
          }};
}

constexpr std::array encodings = {encoding<from_unsigned_byte, 1>(1), encoding<from_integer<2>, 2>(1),
                                  encoding<from_integer<3>, 3>(1),    encoding<from_integer<4>, 4>(1),
                                  encoding<from_real<float>, 4>(3),   encoding<from_real<double>, 8>(3),
                                  encoding<from_a_law, 1>(6),         encoding<from_mu_law, 1>(7)};

std::string name_of_encoding(uint64_t tag, uint64_t bits) {
  switch (tag) {
    case 0x02:
    case 0x11: return "ADPCM";
    case 0x31: return "GSM";
    case 0x50:
    case 0x55: return "MPEG audio";
    default: return cat("encoding ", tag, " with ", bits, "-bit samples");
  }
}

// A program that writes to a pipe cannot go back for the size. It puts 0, or about 2 or 4 GiB, which some
// round down to whole frames or lessen by the header.
bool is_placeholder(uint64_t size) {
  return size == 0 || (size >= 0x7FFF'E000 && size <= 0x8000'0000) || size >= 0xFFFF'E000;
}

class WavDecoder final : public AudioDecoder {
 public:
  explicit WavDecoder(ByteSource& source) : source_(source) {
    source_.skip(12);
    uint64_t long_size = 0;  // RF64's, in place of the data chunk's.
    while (true) {
      const std::string id(source_.peek(4));
      const uint64_t size = little_endian(source_.peek(8), 4, 4);
      skip_in_header(8);
      if (id == "data") {
        start_data(size, long_size);
        return;
      }
      const std::string head(source_.peek(std::min<uint64_t>(size, 40)));
      skip_in_header(size + size % 2);
      if (id == "fmt ") read_format(head);
      if (id == "ds64") long_size = little_endian(head, 8, 8);
    }
  }

  bool next(AudioBlock& block) override {
    const uint64_t most = std::min<uint64_t>(left_.value_or(UINT64_MAX), 1 << 16);
    if (most < frame_bytes_) {
      flaws_.has_unread_rest = source_.skip(most) && has_more_sound();
      return false;
    }
    const std::string_view bytes = source_.read(most, frame_bytes_);
    if (bytes.empty()) {
      flaws_.is_cut_off = left_.has_value();
      return false;
    }
    if (left_) *left_ -= bytes.size();
    block.sample_rate = sample_rate_;
    block.channels = channels_;
    block.samples.resize(bytes.size() / encoding_->size);
    encoding_->convert(bytes, block.samples);
    return true;
  }

 private:
  void skip_in_header(uint64_t count) {
    if (!source_.skip(count)) fail_damaged_audio(source_, "it is cut off before its samples");
  }

  void read_format(std::string_view chunk) {
    constexpr uint64_t extensible = 0xFFFE;
    if (chunk.size() < 16) fail_damaged_audio(source_, "its format chunk is too short");
    const uint64_t tag = little_endian(chunk, little_endian(chunk, 0, 2) == extensible ? 24 : 0, 2);
    const uint64_t channels = little_endian(chunk, 2, 2), rate = little_endian(chunk, 4, 4);
    const uint64_t bits = little_endian(chunk, 14, 2);
    require_audio_limits(source_, rate, channels);
    sample_rate_ = static_cast<int>(rate);
    channels_ = static_cast<int>(channels);
    encoding_ = std::ranges::find_if(
        encodings, [&](const Encoding& known) { return known.tag == tag && known.size == (bits + 7) / 8; });
    if (encoding_ == encodings.end())
      fail_unsupported_audio(source_, cat(name_of_encoding(tag, bits), " in WAV"));
    frame_bytes_ = little_endian(chunk, 12, 2);
    if (frame_bytes_ != channels * encoding_->size)
      fail_unsupported_audio(
          source_, cat("WAV with frames of ", frame_bytes_, " bytes for ", channels, " x ", bits, " bits"));
  }

  void start_data(uint64_t size, uint64_t long_size) {
    if (encoding_ == nullptr) fail_damaged_audio(source_, "no format chunk comes before its samples");
    if (long_size > 0 && long_size < INT64_MAX) left_ = long_size;
    // Tags may follow a chunk that is truly empty.
    else if (!is_placeholder(size) || (size == 0 && source_.peek(4) == "LIST"))
      left_ = size;
    has_pad_byte_ = left_ && *left_ % 2 == 1;
    if (left_ || source_.size()) {
      const uint64_t frames = (left_ ? *left_ : *source_.size() - source_.position()) / frame_bytes_;
      seconds_ = static_cast<double>(frames) / sample_rate_;
    }
  }

  // A recorder that was killed leaves an old size, and files that were joined have the first one's.
  bool has_more_sound() {
    constexpr size_t least_bytes = 1024, largest_chunk = 1 << 26;
    if (has_pad_byte_ && big_endian(source_.peek(1), 0, 1) == 0) source_.skip(1);
    const std::string_view rest = source_.peek(least_bytes);
    if (rest.size() < least_bytes || rest.starts_with("ID3")) return false;
    const bool is_chunk =
        std::ranges::all_of(rest.substr(0, 4), [](char c) { return c >= ' ' && c <= '~'; }) &&
        little_endian(rest, 4, 4) < largest_chunk;
    return !is_chunk || rest.find("WAVEfmt ") != std::string_view::npos;
  }

  ByteSource& source_;
  const Encoding* encoding_ = nullptr;
  int sample_rate_ = 0;
  int channels_ = 0;
  uint64_t frame_bytes_ = 0;
  std::optional<uint64_t> left_;  // Bytes of samples, where the header knows.
  bool has_pad_byte_ = false;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_wav(ByteSource& source) { return std::make_unique<WavDecoder>(source); }

}  // namespace sixfold
