#include <algorithm>

#include "media/packet_decoder.h"

namespace sixfold {
namespace {

// A page's header has the count of frames so far at byte 6, and its stream's serial number at byte 14.
constexpr size_t page_header_bytes = 27, largest_page = page_header_bytes + 255 + 255 * 255;

// Unknown if the last page belongs to another stream than the first.
std::optional<int64_t> count_frames(ByteSource& source) {
  if (!source.size()) return std::nullopt;
  const uint64_t start = source.position(), serial = little_endian(source.peek(page_header_bytes), 14, 4);
  source.seek(*source.size() - std::min<uint64_t>(*source.size(), largest_page));
  const std::string tail(source.peek(largest_page));
  source.seek(start);
  const size_t page = tail.rfind("OggS");
  if (page == std::string::npos || little_endian(tail, page + 14, 4) != serial) return std::nullopt;
  return static_cast<int64_t>(little_endian(tail, page + 6, 8));
}

class OggDecoder final : public PacketDecoder {
 public:
  explicit OggDecoder(ByteSource& source) : PacketDecoder(source) {
    const int64_t frames = count_frames(source_).value_or(0);
    open(ShimAudioContainer::ogg);
    if (frames > 0 && track_.sample_rate > 0) seconds_ = static_cast<double>(frames) / track_.sample_rate;
  }

  // Muxers misplace a page by up to one of Vorbis's long blocks.
  bool next(AudioBlock& block) override { return decode(block, /*least_gap_frames=*/2049); }

 private:
  std::string describe_unsupported() const override {
    return "Ogg with a stream that is neither FLAC nor Vorbis of up to 32 channels";
  }
};

}  // namespace

std::unique_ptr<AudioDecoder> open_ogg(ByteSource& source) { return std::make_unique<OggDecoder>(source); }

}  // namespace sixfold
