#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/files.h"

namespace sixfold {

// Float files may pass full scale, and some have the scale of 16-bit integers. More would overflow a
// spectrum.
inline constexpr float loudest_sample = 65'536;

// A recording, decoded as it is read, in constant memory, with its channels mixed into one. docs/audio.md has
// the formats and limits. Its errors are Code::bad_input, Code::unsupported or a file's, and use its name.
class AudioFile {
 public:
  // "-" is standard input. On a pipe, this waits for the first samples.
  explicit AudioFile(const Path& path);
  // The bytes must outlive it.
  AudioFile(std::span<const std::byte> bytes, std::string name);
  AudioFile(AudioFile&& other) noexcept;
  AudioFile& operator=(AudioFile&& other) noexcept;
  ~AudioFile();

  // It never changes, and is one that a Resampler takes.
  int sample_rate() const;
  // Where the file says so, for a progress bar. It may be wrong.
  std::optional<double> seconds() const;
  bool is_pipe() const;
  // The next samples, as soon as there are any; empty at the end. They are finite, with full scale at 1, and
  // valid until the next call.
  std::span<const float> read();
  // After the end: that it was cut off, or that damaged packets were passed over.
  std::optional<std::string> warning() const;

 private:
  class Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace sixfold
