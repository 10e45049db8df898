#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "media/byte_source.h"

namespace sixfold {

// Passes over any ID3v2 tags, and says whether there were some. Other formats than MP3 have them too.
bool skip_id3_tags(ByteSource& source);

struct Mp3Frame {
  int sample_rate = 0;
  int channels = 0;
  int64_t samples = 0;  // Of each channel.
  size_t bytes = 0;
  bool is_summary = false;  // A Xing, Info or VBRI header, which holds no sound.

  bool is_like(const Mp3Frame& other) const {
    return sample_rate == other.sample_rate && channels == other.channels;
  }
};

// Finds the frames of MPEG layer 3 among tags and damage.
class Mp3Frames {
 public:
  explicit Mp3Frames(ByteSource& source) : source_(source) {}

  // Moves to the start of a whole frame, which the caller then reads or skips.
  std::optional<Mp3Frame> find(uint64_t most_stray_bytes = UINT64_MAX);
  uint64_t stray_bytes() const { return stray_bytes_; }  // Before that frame, tags apart.
  bool is_cut_off() const { return is_cut_off_; }

 private:
  bool starts_run(const Mp3Frame& frame);
  bool skip_tag();

  ByteSource& source_;
  std::optional<Mp3Frame> last_;
  uint64_t stray_bytes_ = 0;
  bool is_cut_off_ = false;
};

}  // namespace sixfold
