#include "media/audio_file.h"

#include <array>
#include <cmath>
#include <vector>

#include "media/audio_decoder.h"
#include "media/channel_mixer.h"
#include "media/mp3_frames.h"
#include "media/resampler.h"

namespace sixfold {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
  std::unique_ptr<AudioDecoder> (*open)(ByteSource& source) = nullptr;
};
constexpr size_t signature_bytes = 36;
constexpr auto signatures = std::to_array<Signature>({{"big-endian WAV", 0, "RIFX"},
                                                      {"WAV", 8, "WAVE", open_wav},
                                                      {"FLAC", 0, "fLaC", open_flac},
                                                      {"MP4", 4, "ftyp", open_mp4},
                                                      {"an old QuickTime movie", 4, "moov"},
                                                      {"an old QuickTime movie", 4, "mdat"},
                                                      {"an old QuickTime movie", 4, "wide"},
                                                      {"Opus", 28, "OpusHead"},
                                                      {"Speex", 28, "Speex   "},
                                                      {"Ogg", 0, "OggS", open_ogg},
                                                      {"WebM or Matroska", 0, "\x1A\x45\xDF\xA3"},
                                                      {"AMR", 0, "#!AMR"},
                                                      {"SILK", 0, "#!SILK"},
                                                      {"SILK", 1, "#!SILK"},
                                                      {"AIFF", 8, "AIF"},
                                                      {"AVI", 8, "AVI "},
                                                      {"CAF", 0, "caff"},
                                                      {"FLV", 0, "FLV\x01"},
                                                      {"WMA", 0, "\x30\x26\xB2\x75"},
                                                      {"Wave64", 0, "riff\x2E\x91"},
                                                      {"Sun AU", 0, ".snd"},
                                                      {"NIST SPHERE", 0, "NIST_1A"},
                                                      {"WavPack", 0, "wvpk"},
                                                      {"Monkey's Audio", 0, "MAC "},
                                                      {"MIDI", 0, "MThd"},
                                                      {"an MPEG program stream", 0, "\0\0\x01\xBA"sv},
                                                      {"an MPEG transport stream", 0, "G@\0"sv},
                                                      {"an MPEG transport stream", 0, "G@\x11"},
                                                      {"an MPEG transport stream", 4, "G@\0"sv},
                                                      {"an MPEG transport stream", 4, "G@\x11"}});

// These are too short to be trusted until no MP3 is found, as one that was cut can start with any bytes.
constexpr auto sync_words = std::to_array<Signature>({{"AAC without a container (ADTS)", 0, "\xFF\xF1"},
                                                      {"AAC without a container (ADTS)", 0, "\xFF\xF9"},
                                                      {"MP2", 0, "\xFF\xFC"},
                                                      {"MP2", 0, "\xFF\xFD"},
                                                      {"MP2", 0, "\xFF\xF4"},
                                                      {"MP2", 0, "\xFF\xF5"},
                                                      {"AC-3", 0, "\x0B\x77"}});

std::unique_ptr<AudioDecoder> open_decoder(ByteSource& source) {
  const bool is_tagged = skip_id3_tags(source);
  const std::string head(source.peek(signature_bytes));
  for (const Signature& known : signatures) {
    if (!has_at(head, known.offset, known.bytes)) continue;
    if (known.open == nullptr) fail_unsupported_audio(source, known.format);
    return known.open(source);
  }
  if (auto decoder = open_mp3(source)) return decoder;
  for (const Signature& known : sync_words)
    if (head.starts_with(known.bytes)) fail_unsupported_audio(source, known.format);
  if (is_tagged) fail_damaged_audio(source, "no sound that Sixfold knows follows its ID3 tag");
  if (head.empty())
    throw Error(Code::bad_input, {.cause = cat(source.name(), " is empty"),
                                  .remedy = "check the program that recorded, copied or piped it"});
  throw Error(Code::bad_input,
              {.cause = cat(source.name(), " is not a recording that Sixfold knows"),
               .remedy = "give a WAV, FLAC, MP3, Ogg Vorbis or M4A file; bare samples need a header: "
                         "ffmpeg -f s16le -ar RATE -ac CHANNELS -i INPUT OUTPUT.wav"});
}

}  // namespace

class AudioFile::Reader {
 public:
  // Decodes the first samples, so that the rate is theirs and a file with none is refused.
  explicit Reader(ByteSource source) : source_(std::move(source)), decoder_(open_decoder(source_)) {
    fill();
    if (!samples_.empty()) return;
    const AudioFlaws& flaws = decoder_->flaws();
    if (flaws.is_cut_off) fail_damaged_audio(source_, "it is cut off before its samples");
    if (flaws.damaged_packets > 0 || flaws.has_unread_rest)
      fail_damaged_audio(source_, "none of its samples can be decoded");
    throw Error(Code::bad_input, {.cause = cat(source_.name(), " has a header, but no samples"),
                                  .remedy = "check the program that recorded it"});
  }

  int sample_rate() const { return sample_rate_; }
  std::optional<double> seconds() const { return decoder_->seconds(); }

  bool is_pipe() const { return !source_.size(); }

  std::span<const float> read() {
    if (given_ > 0) fill();
    given_ += std::ssize(samples_);
    return samples_;
  }

  std::optional<std::string> warning() const {
    const AudioFlaws& flaws = decoder_->flaws();
    const double seconds = std::round(10.0 * given_ / sample_rate_) / 10;
    std::vector<std::string> parts;
    if (flaws.is_cut_off) parts.push_back(cat("is cut off after ", seconds, " s"));
    if (flaws.has_unread_rest) parts.push_back(cat("has data after ", seconds, " s that could not be read"));
    if (flaws.damaged_packets > 0)
      parts.push_back(
          cat("has damaged packets, which became silence (at least ", flaws.damaged_packets, ")"));
    if (bad_samples_ > 0)
      parts.push_back(cat("has samples that are not numbers or are far too loud, which became silence (",
                          bad_samples_, ")"));
    if (parts.empty()) return std::nullopt;
    return cat(source_.name(), " ", join(parts, ", and "));
  }

 private:
  void fill() {
    samples_.clear();
    while (samples_.empty() && !has_ended_) {
      has_ended_ = !decoder_->next(block_);
      if (!has_ended_)
        take_block();
      else if (resampler_)
        resampler_->finish(samples_);
    }
  }

  void take_block() {
    for (float& sample : block_.samples)
      if (std::isnan(sample) || std::abs(sample) > loudest_sample) [[unlikely]] {
        sample = 0;
        ++bad_samples_;
      }
    if (block_.sample_rate != block_rate_ || block_.channels != mixer_->channels())
      mixer_.emplace(block_.sample_rate, block_.channels);
    if (block_.sample_rate != block_rate_) {
      block_rate_ = block_.sample_rate;
      if (resampler_)
        resampler_->finish(samples_);
      else
        sample_rate_ = block_rate_;
      resampler_.emplace(block_rate_, sample_rate_);
    }
    mixed_.clear();
    mixer_->mix(block_.samples, mixed_);
    resampler_->push(mixed_, samples_);
  }

  ByteSource source_;
  std::unique_ptr<AudioDecoder> decoder_;
  std::optional<ChannelMixer> mixer_;
  std::optional<Resampler> resampler_;  // To the first block's rate.
  AudioBlock block_;
  std::vector<float> mixed_;
  std::vector<float> samples_;
  int sample_rate_ = 0;
  int block_rate_ = 0;
  int64_t given_ = 0;
  int64_t bad_samples_ = 0;
  bool has_ended_ = false;
};

AudioFile::AudioFile(const Path& path) : reader_(std::make_unique<Reader>(ByteSource(path))) {}
AudioFile::AudioFile(std::span<const std::byte> bytes, std::string name)
    : reader_(std::make_unique<Reader>(ByteSource(bytes, std::move(name)))) {}
AudioFile::AudioFile(AudioFile&& other) noexcept = default;
AudioFile& AudioFile::operator=(AudioFile&& other) noexcept = default;
AudioFile::~AudioFile() = default;

int AudioFile::sample_rate() const { return reader_->sample_rate(); }
std::optional<double> AudioFile::seconds() const { return reader_->seconds(); }
bool AudioFile::is_pipe() const { return reader_->is_pipe(); }
std::span<const float> AudioFile::read() { return reader_->read(); }
std::optional<std::string> AudioFile::warning() const { return reader_->warning(); }

}  // namespace sixfold
