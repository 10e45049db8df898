#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "media/audio_decoder.h"
#include "shim/audio.h"

namespace sixfold {

// What the compressed formats share: symphonia's decoders, and silence in place of packets that are lost, so
// that what follows keeps its time.
class PacketDecoder : public AudioDecoder {
 public:
  PacketDecoder(const PacketDecoder&) = delete;
  PacketDecoder& operator=(const PacketDecoder&) = delete;

 protected:
  explicit PacketDecoder(ByteSource& source) : source_(source) {}

  // The bytes that symphonia is given.
  virtual std::string_view supply(size_t most) { return source_.read(most); }
  // What the file is, if track_ cannot be decoded.
  virtual std::string describe_unsupported() const = 0;

  // symphonia seeks in the source if it is given a size.
  void open(ShimAudioContainer container, uint64_t size = 0);
  // As `next`, with the encoder's delay and padding still in. A shorter gap between packets is no loss.
  bool decode(AudioBlock& block, int64_t least_gap_frames = 1);
  void lose(double seconds);
  // Removes the stream's frames from `first` up to `last` from the block that `decode` gave. A later range
  // must be removed before an earlier one.
  void drop(AudioBlock& block, int64_t first, int64_t last) const;

  ByteSource& source_;
  ShimAudioTrack track_{};
  int64_t decoded_frames_ = 0;  // Since `open`, as are the bytes.
  uint64_t packet_bytes_ = 0;
  double drift_seconds_ = 0;  // How far the frames have run ahead of the packets' own times.

 private:
  struct Free {
    void operator()(ShimAudio* audio) const { shim_audio_free(audio); }
  };

  void require_ok(ShimAudioStatus status, std::string_view reason);
  void start();

  std::unique_ptr<ShimAudio, Free> audio_;
  std::exception_ptr source_failure_;  // It cannot pass through Rust.
  std::optional<double> next_start_seconds_;
  double lost_seconds_ = 0;
  int64_t block_start_ = 0;
};

}  // namespace sixfold
