#include <algorithm>
#include <cmath>

#include "media/mp3_frames.h"
#include "media/packet_decoder.h"

namespace sixfold {
namespace {

// LAME's 576 samples and the decoder's 529, for a file that does not give its own.
constexpr int64_t usual_delay = 1105;
// Outside the frames, this much may be the rest of a frame that was cut, or a tag of an unknown kind.
constexpr uint64_t harmless_bytes = 4096;

double measure_seconds(ByteSource& source) {
  const uint64_t start = source.position();
  double seconds = 0;
  Mp3Frames frames(source);
  while (const auto frame = frames.find()) {
    seconds += static_cast<double>(frame->samples) / frame->sample_rate;
    source.skip(frame->bytes);
  }
  source.seek(start);
  return seconds;
}

// MP3 files are often joined end to end. symphonia is given each part as a file of its own, and only its
// frames.
class Mp3Decoder final : public PacketDecoder {
 public:
  Mp3Decoder(ByteSource& source, const Mp3Frames& frames, const Mp3Frame& first)
      : PacketDecoder(source), frames_(frames), next_part_(first) {
    if (frames_.stray_bytes() > harmless_bytes) lose(0);
    if (!first.is_summary && source_.size()) seconds_ = measure_seconds(source_);
    open_part();
    if (track_.frames > 0) seconds_ = static_cast<double>(track_.frames) / track_.sample_rate;
  }

  bool next(AudioBlock& block) override {
    while (!decode(block)) {
      // How much damage took is only an estimate.
      flaws_.is_cut_off |= frames_.is_cut_off() || (decoded_frames_ < end() && flaws_.damaged_packets == 0);
      if (!next_part_) return false;
      open_part();
    }
    drop(block, end(), end() + track_.padding);
    drop(block, 0, track_.delay > 0 ? track_.delay : usual_delay);
    return true;
  }

 private:
  int64_t end() const { return track_.delay + static_cast<int64_t>(track_.frames); }

  void open_part() {
    part_ = *std::exchange(next_part_, std::nullopt);
    part_frames_ = 1;
    part_bytes_ = left_in_frame_ = part_.bytes;
    has_part_ended_ = false;
    open(ShimAudioContainer::mp3);
  }

  void find_frame() {
    const auto frame = frames_.find();
    if (!frame || frame->is_summary || !frame->is_like(part_)) {
      has_part_ended_ = true;
      next_part_ = frame;
      if (frames_.stray_bytes() > harmless_bytes) flaws_.has_unread_rest = true;
      return;
    }
    if (frames_.stray_bytes() > 0) {
      const double lost_frames = static_cast<double>(frames_.stray_bytes()) * part_frames_ / part_bytes_;
      lose(std::round(lost_frames) * part_.samples / part_.sample_rate);
    }
    ++part_frames_;
    part_bytes_ += left_in_frame_ = frame->bytes;
  }

  std::string_view supply(size_t most) override {
    if (left_in_frame_ == 0 && !has_part_ended_) find_frame();
    const std::string_view bytes = source_.read(std::min(most, left_in_frame_));
    left_in_frame_ -= bytes.size();
    return bytes;
  }

  std::string describe_unsupported() const override { return "an unusual kind of MP3"; }

  Mp3Frames frames_;
  std::optional<Mp3Frame> next_part_;  // Its first frame, where the source now is.
  Mp3Frame part_;
  uint64_t part_frames_ = 0;
  uint64_t part_bytes_ = 0;
  size_t left_in_frame_ = 0;
  bool has_part_ended_ = false;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_mp3(ByteSource& source) {
  // Some tags do not count their padding.
  while (source.position() < 1 << 24 && source.peek(1) == std::string_view("\0", 1)) source.skip(1);
  Mp3Frames frames(source);
  const auto first = frames.find(/*most_stray_bytes=*/1 << 16);
  return first ? std::make_unique<Mp3Decoder>(source, frames, *first) : nullptr;
}

}  // namespace sixfold
