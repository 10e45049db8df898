#include "media/packet_decoder.h"

#include <algorithm>
#include <cmath>

namespace sixfold {
namespace {

constexpr int64_t most_silent_samples = 1 << 22;  // For one gap, whose length may itself be damage.

}  // namespace

void PacketDecoder::require_ok(ShimAudioStatus status, std::string_view reason) {
  if (source_failure_) std::rethrow_exception(source_failure_);
  if (status == ShimAudioStatus::unsupported) fail_unsupported_audio(source_, describe_unsupported());
  if (status == ShimAudioStatus::cut_off) fail_damaged_audio(source_, "it is cut off before its samples");
  if (status != ShimAudioStatus::ok) fail_damaged_audio(source_, reason);
}

void PacketDecoder::open(ShimAudioContainer container, uint64_t size) {
  const auto read = [](void* state, std::byte* data, size_t most) noexcept -> int64_t {
    auto& self = *static_cast<PacketDecoder*>(state);
    try {
      const std::string_view bytes = self.supply(most);
      std::ranges::copy(std::as_bytes(std::span(bytes)), data);
      return std::ssize(bytes);
    } catch (...) {
      self.source_failure_ = std::current_exception();
      return -1;
    }
  };
  const auto seek = [](void* state, uint64_t position) noexcept {
    static_cast<PacketDecoder*>(state)->source_.seek(position);
    return true;
  };
  ShimAudio* opened = nullptr;
  std::string error;
  const ShimAudioStatus status =
      shim_audio_open({this, read, seek, size}, container, &opened, shim_sink(error));
  audio_.reset(opened);
  require_ok(status, error);
  decoded_frames_ = 0;
  packet_bytes_ = 0;
  start();
}

void PacketDecoder::start() {
  track_ = {};
  next_start_seconds_.reset();
  std::string error;
  const ShimAudioStatus status = shim_audio_start(audio_.get(), &track_, shim_sink(error));
  require_ok(status, error);
}

void PacketDecoder::lose(double seconds) {
  ++flaws_.damaged_packets;
  lost_seconds_ += seconds;
}

bool PacketDecoder::decode(AudioBlock& block, int64_t least_gap_frames) {
  block.samples.clear();
  ShimAudioPacket packet{};
  while (true) {
    std::string error;
    const ShimAudioStatus status =
        shim_audio_next(audio_.get(), &packet, shim_sink(block.samples), shim_sink(error));
    if (source_failure_) std::rethrow_exception(source_failure_);
    if (status == ShimAudioStatus::new_stream) {
      start();
      continue;
    }
    if (status != ShimAudioStatus::ok && status != ShimAudioStatus::bad_packet) {
      flaws_.is_cut_off |= status == ShimAudioStatus::cut_off;
      if (status == ShimAudioStatus::failed && decoded_frames_ == 0) fail_damaged_audio(source_, error);
      flaws_.has_unread_rest |= status == ShimAudioStatus::failed;
      return false;
    }
    packet_bytes_ += packet.bytes;
    const double gap = packet.start_seconds - next_start_seconds_.value_or(packet.start_seconds);
    if (std::round(gap * track_.sample_rate) >= least_gap_frames) lose(gap);
    next_start_seconds_ = packet.start_seconds + packet.seconds;
    if (status == ShimAudioStatus::ok) break;
    lose(packet.seconds);
  }
  require_audio_limits(source_, packet.sample_rate, packet.channels);
  block.sample_rate = static_cast<int>(packet.sample_rate);
  block.channels = static_cast<int>(packet.channels);
  const int64_t most_silent_frames = most_silent_samples / block.channels;
  const int64_t silent_frames =
      std::llround(std::min<double>(std::exchange(lost_seconds_, 0) * block.sample_rate, most_silent_frames));
  block.samples.insert(block.samples.begin(), silent_frames * block.channels, 0.0F);
  block_start_ = decoded_frames_;
  drift_seconds_ =
      static_cast<double>(block_start_ + silent_frames) / block.sample_rate - packet.start_seconds;
  decoded_frames_ += block.frames();
  return true;
}

void PacketDecoder::drop(AudioBlock& block, int64_t first, int64_t last) const {
  const auto place_of = [&](int64_t frame) {
    return block.samples.begin() +
           std::clamp<int64_t>(frame - block_start_, 0, block.frames()) * block.channels;
  };
  block.samples.erase(place_of(first), place_of(last));
}

}  // namespace sixfold
