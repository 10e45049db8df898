#include "media/packet_decoder.h"

namespace sixfold {
namespace {

class FlacDecoder final : public PacketDecoder {
 public:
  // symphonia gets only the first block of metadata, so that a large picture or a bad tag does no harm.
  explicit FlacDecoder(ByteSource& source) : PacketDecoder(source), head_(source.peek(head_bytes)) {
    source_.skip(4);
    for (bool is_last = false; !is_last;) {
      const uint64_t header = big_endian(source_.peek(4), 0, 4);
      is_last = header >> 31 != 0;
      if (!source_.skip(4 + (header & 0xFF'FFFF)))
        fail_damaged_audio(source_, "it is cut off before its samples");
    }
    head_[4] |= '\x80';
    first_frame_ = source_.position();
    open(ShimAudioContainer::flac);
    require_audio_limits(source_, track_.sample_rate, track_.channels);
    if (track_.frames > 0) seconds_ = static_cast<double>(track_.frames) / track_.sample_rate;
  }

  bool next(AudioBlock& block) override {
    if (decode(block)) return true;
    // symphonia passes in silence over whatever is no frame of this stream.
    const uint64_t stray_bytes = source_.position() - first_frame_ - packet_bytes_;
    const bool is_short = decoded_frames_ < static_cast<int64_t>(track_.frames);
    const uint64_t largest_frame = big_endian(head_, 15, 3);  // 0 if it is unknown.
    const bool is_more_than_a_frame = largest_frame > 0 && stray_bytes > largest_frame;
    flaws_.has_unread_rest |=
        flaws_.damaged_packets == 0 && (is_short ? is_more_than_a_frame : stray_bytes > 0);
    flaws_.is_cut_off = !flaws_.has_unread_rest && (flaws_.is_cut_off || is_short);
    return false;
  }

 private:
  static constexpr size_t head_bytes = 4 + 4 + 34;  // The signature, a block's header, and STREAMINFO.

  std::string_view supply(size_t most) override {
    if (head_given_ == head_.size()) return source_.read(most);
    const std::string_view part = std::string_view(head_).substr(head_given_, most);
    head_given_ += part.size();
    return part;
  }

  std::string describe_unsupported() const override { return "an unusual kind of FLAC"; }

  std::string head_;
  size_t head_given_ = 0;
  uint64_t first_frame_ = 0;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_flac(ByteSource& source) { return std::make_unique<FlacDecoder>(source); }

}  // namespace sixfold
