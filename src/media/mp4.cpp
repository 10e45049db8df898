// symphonia reads an MP4's packets, but not the edit list, which says which of their samples are meant.

#include <algorithm>
#include <array>
#include <cmath>

#include "media/packet_decoder.h"

namespace sixfold {
namespace {

constexpr uint64_t largest_index = 1 << 28;

struct BoxHeader {
  uint64_t size;  // With the header. A box that runs to the end of its parent has the largest there is.
  size_t header_size;
};

BoxHeader box_header(std::string_view box) {
  const uint64_t size = big_endian(box, 0, 4);
  if (size == 1) return {std::max<uint64_t>(big_endian(box, 8, 8), 16), 16};
  return {size < 8 ? UINT64_MAX : size, 8};
}

// The contents of the next box of a type, which is taken off `boxes` with all before it.
std::optional<std::string_view> take_box(std::string_view& boxes, std::string_view type) {
  while (!boxes.empty()) {
    const BoxHeader header = box_header(boxes);
    const std::string_view box = boxes.substr(0, header.size);
    boxes.remove_prefix(box.size());
    if (has_at(box, 4, type) && box.size() >= header.header_size) return box.substr(header.header_size);
  }
  return std::nullopt;
}

std::string_view box_at(std::string_view boxes, std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) boxes = take_box(boxes, type).value_or("");
  return boxes;
}

// A box's first byte is its version, and version 1 has times of 8 bytes.
size_t time_size(std::string_view box) { return big_endian(box, 0, 1) == 1 ? 8 : 4; }

// The time scale of mvhd and mdhd, or the id in tkhd.
uint64_t field_after_dates(std::string_view box) { return big_endian(box, 4 + 2 * time_size(box), 4); }

struct SoundTrack {
  uint64_t id = 0;
  std::string codec;
  double start_seconds = 0;
  std::optional<double> seconds;
};

// Edits that leave a gap are passed over. A list that joins several pieces is not followed.
void read_edit(std::string_view list, uint64_t movie_scale, uint64_t media_scale, SoundTrack& track) {
  if (movie_scale == 0 || media_scale == 0) return;
  const size_t size = time_size(list), entry_size = 2 * size + 4;
  std::vector<size_t> pieces;
  for (size_t at = 8; at + entry_size <= list.size(); at += entry_size)
    if (big_endian(list, at + size, 1) < 0x80) pieces.push_back(at);
  if (pieces.size() != 1) return;
  track.start_seconds = static_cast<double>(big_endian(list, pieces[0] + size, size)) / media_scale;
  if (const uint64_t length = big_endian(list, pieces[0], size))
    track.seconds = static_cast<double>(length) / movie_scale;
}

std::vector<SoundTrack> read_sound_tracks(std::string_view index) {
  const uint64_t movie_scale = field_after_dates(box_at(index, {"mvhd"}));
  std::vector<SoundTrack> tracks;
  while (const auto track = take_box(index, "trak")) {
    if (!has_at(box_at(*track, {"mdia", "hdlr"}), 8, "soun")) continue;
    const std::string_view entries = box_at(*track, {"mdia", "minf", "stbl", "stsd"});
    tracks.push_back({.id = field_after_dates(box_at(*track, {"tkhd"})),
                      .codec = std::string(entries.substr(std::min<size_t>(12, entries.size()), 4))});
    read_edit(box_at(*track, {"edts", "elst"}), movie_scale,
              field_after_dates(box_at(*track, {"mdia", "mdhd"})), tracks.back());
  }
  return tracks;
}

struct Index {
  std::string boxes;  // The contents of moov.
  bool precedes_samples = false;
};

// Nothing is taken from a pipe, so only an index near the start is found there.
std::optional<Index> find_index(ByteSource& source) {
  const auto bytes_at = [&](uint64_t offset, size_t count) {
    if (source.size()) source.seek(std::exchange(offset, 0));
    const std::string_view bytes = source.peek(offset + count);
    return bytes.substr(std::min(offset, bytes.size()));
  };
  const uint64_t limit = source.size().value_or(1 << 20);
  bool precedes_samples = true;
  for (uint64_t offset = 0; offset < limit;) {
    const std::string_view box = bytes_at(offset, 16);
    const BoxHeader header = box_header(box);
    if (has_at(box, 4, "moov")) {
      const uint64_t size = std::min(header.size, limit - offset);
      if (size > largest_index)
        fail_unsupported_audio(source, cat("MP4 with an index of ", format_bytes(size)));
      const std::string_view whole = bytes_at(offset, size);
      if (whole.size() < header.header_size || (whole.size() < header.size && header.size != UINT64_MAX))
        break;
      return Index{std::string(whole.substr(header.header_size)), precedes_samples};
    }
    if (has_at(box, 4, "mdat")) precedes_samples = false;
    if (header.size >= limit - offset) break;
    offset += header.size;
  }
  return std::nullopt;
}

class Mp4Decoder final : public PacketDecoder {
 public:
  explicit Mp4Decoder(ByteSource& source) : PacketDecoder(source) {
    // Only a file in fragments can be live. Any other may have its index last, and its tracks in any order.
    std::optional<Index> index = find_index(source_);
    const auto is_in_fragments = [&] { return index && !box_at(index->boxes, {"mvex"}).empty(); };
    if (!source_.size() && !is_in_fragments()) {
      source_.spool();
      index = find_index(source_);
    }
    if (!index) fail_damaged_audio(source_, "it is cut off before the end of its index, which an MP4 needs");
    const std::vector<SoundTrack> tracks = read_sound_tracks(index->boxes);
    if (tracks.empty())
      throw Error(Code::bad_input, {.cause = cat(source_.name(), " has no sound track"),
                                    .remedy = "check that it is the right file"});
    sound_ = tracks.front();
    if (source_.size()) source_.seek(0);
    // symphonia ignores a box that passes the size it is given, as the samples of a cut-off file do.
    open(ShimAudioContainer::mp4, is_in_fragments()         ? 0
                                  : index->precedes_samples ? INT64_MAX
                                                            : *source_.size());
    if (const auto chosen = std::ranges::find(tracks, track_.id, &SoundTrack::id); chosen != tracks.end())
      sound_ = *chosen;
    if (is_in_fragments())
      sound_.seconds.reset();  // It may count only the first.
    else if (sound_.seconds)
      seconds_ = sound_.seconds;
    else if (track_.frames > 0)
      seconds_ = static_cast<double>(track_.frames) / track_.sample_rate;
  }

  bool next(AudioBlock& block) override {
    if (!decode(block)) return false;
    const auto frame_at = [&](double seconds) {
      return std::llround(std::clamp(seconds * block.sample_rate, 0.0, 1e18));
    };
    if (sound_.seconds)
      drop(block, frame_at(sound_.start_seconds + *sound_.seconds + drift_seconds_), INT64_MAX);
    drop(block, 0, frame_at(sound_.start_seconds));
    return true;
  }

 private:
  std::string describe_unsupported() const override {
    if (sound_.codec == "mp4a") return "HE-AAC, or another kind of AAC than plain AAC-LC";
    if (sound_.codec == "alac") return "ALAC in QuickTime's MOV";
    static constexpr auto names =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"Opus", "Opus"},
                                                                      {"samr", "AMR"},
                                                                      {"sawb", "AMR"},
                                                                      {"ac-3", "AC-3"},
                                                                      {"ec-3", "E-AC-3"},
                                                                      {"drms", "encrypted sound"},
                                                                      {"enca", "encrypted sound"},
                                                                      {"aavd", "encrypted sound"}});
    for (const auto& [codec, name] : names)
      if (sound_.codec == codec) return cat(name, " in MP4");
    return cat("MP4 with the codec ", quote(sound_.codec));
  }

  SoundTrack sound_;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_mp4(ByteSource& source) { return std::make_unique<Mp4Decoder>(source); }

}  // namespace sixfold
