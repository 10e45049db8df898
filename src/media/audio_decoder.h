#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "media/byte_source.h"

namespace sixfold {

inline constexpr int most_audio_channels = 256;

// A frame is one sample of each channel.
struct AudioBlock {
  int sample_rate = 0;
  int channels = 0;
  std::vector<float> samples;  // [frames, channels]

  int64_t frames() const { return std::ssize(samples) / channels; }
};

struct AudioFlaws {
  bool is_cut_off = false;
  bool has_unread_rest = false;
  int64_t damaged_packets = 0;
};

// Reads one format from a source, which must outlive it.
class AudioDecoder {
 public:
  virtual ~AudioDecoder() = default;

  // False at the end. A block may be empty, and may differ from the last in its rate and channels.
  virtual bool next(AudioBlock& block) = 0;

  std::optional<double> seconds() const { return seconds_; }
  const AudioFlaws& flaws() const { return flaws_; }

 protected:
  std::optional<double> seconds_;
  AudioFlaws flaws_;
};

// Each starts at its format's signature.
std::unique_ptr<AudioDecoder> open_wav(ByteSource& source);
std::unique_ptr<AudioDecoder> open_flac(ByteSource& source);
std::unique_ptr<AudioDecoder> open_mp4(ByteSource& source);
std::unique_ptr<AudioDecoder> open_ogg(ByteSource& source);
// MP3 has no signature. Null if there are no frames near the start.
std::unique_ptr<AudioDecoder> open_mp3(ByteSource& source);

// `what` follows "is", as in "Opus in Ogg".
[[noreturn]] void fail_unsupported_audio(const ByteSource& source, std::string_view what);
[[noreturn]] void fail_damaged_audio(const ByteSource& source, std::string_view reason);
void require_audio_limits(const ByteSource& source, int64_t sample_rate, int64_t channels);

}  // namespace sixfold
