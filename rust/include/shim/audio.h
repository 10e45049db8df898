#pragma once

#include <cstddef>
#include <cstdint>

#include "shim/common.h"

// The symphonia and lewton crates, for FLAC, MP3, Vorbis, AAC-LC and ALAC. A frame is one sample of each
// channel.
extern "C" {
enum class ShimAudioContainer : uint8_t { flac, mp3, mp4, ogg };

enum class ShimAudioStatus : uint8_t {
  ok,
  end,
  cut_off,
  bad_packet,   // The next one may be sound.
  new_stream,   // Another link of a chained Ogg begins, which must be started.
  unsupported,  // There is no decoder for the track, or no track.
  failed,
};

// It starts at position 0.
struct ShimAudioSource {
  void* state;
  // Gives at least one byte, or 0 at the end, or -1 for a failure.
  int64_t (*read)(void* state, std::byte* data, size_t size) noexcept;
  bool (*seek)(void* state, uint64_t position) noexcept;
  uint64_t size;  // 0 where it cannot seek.
};

// What is unknown is 0.
struct ShimAudioTrack {
  uint32_t id;
  uint32_t sample_rate;
  uint32_t channels;
  uint32_t delay;  // Frames that the encoder added at each end. Only Vorbis comes without them.
  uint32_t padding;
  uint64_t frames;  // Without those.
};

struct ShimAudioPacket {
  double start_seconds;
  double seconds;
  uint64_t bytes;
  uint32_t sample_rate;
  uint32_t channels;
};

struct ShimAudio;
ShimAudioStatus shim_audio_open(ShimAudioSource source, ShimAudioContainer container, ShimAudio** audio,
                                ShimSink error);
// Chooses the first audio track whose codec is known. `track` is filled even if that is unsupported.
ShimAudioStatus shim_audio_start(ShimAudio* audio, ShimAudioTrack* track, ShimSink error);
// Writes the frames of the track's next packet, as floats. A bad packet has only its times and bytes.
ShimAudioStatus shim_audio_next(ShimAudio* audio, ShimAudioPacket* packet, ShimSink samples, ShimSink error);
void shim_audio_free(ShimAudio* audio);
}
