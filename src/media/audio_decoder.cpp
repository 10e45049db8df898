#include "media/audio_decoder.h"

#include "media/resampler.h"

namespace sixfold {
namespace {

constexpr std::string_view conversion = "ffmpeg -i INPUT -ac 1 -ar 16000 OUTPUT.wav";

}  // namespace

void fail_unsupported_audio(const ByteSource& source, std::string_view what) {
  throw Error(Code::unsupported,
              {.cause = cat(source.name(), " is ", what, ", which Sixfold does not read"),
               .remedy = cat("convert it to WAV, FLAC, MP3, Ogg Vorbis or M4A: ", conversion)});
}

void fail_damaged_audio(const ByteSource& source, std::string_view reason) {
  throw Error(Code::bad_input,
              {.cause = cat(source.name(), " is damaged: ", reason.substr(0, 200)),
               .remedy = cat("copy or download it again; or try to save what is left with: ", conversion)});
}

void require_audio_limits(const ByteSource& source, int64_t sample_rate, int64_t channels) {
  const auto require = [&](int64_t value, std::string_view unit, int lowest, int highest) {
    if (value >= lowest && value <= highest) return;
    throw Error(Code::bad_input, {.cause = cat(source.name(), " says that it has ", value, " ", unit,
                                               ", and the limits are ", lowest, " and ", highest),
                                  .remedy = cat("if its header is not damaged, convert it: ", conversion)});
  };
  require(sample_rate, "samples a second", lowest_sample_rate, highest_sample_rate);
  require(channels, "channels", 1, most_audio_channels);
}

}  // namespace sixfold
