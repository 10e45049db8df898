#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"

namespace sixfold {

inline constexpr int64_t most_picture_pixels = 100'000'000;
inline constexpr int64_t longest_picture_side = 65'535;

struct Extent {
  int64_t width = 0;
  int64_t height = 0;

  int64_t area() const { return width * height; }
  bool operator==(const Extent& other) const = default;
};

struct Picture {
  static constexpr int64_t channels = 3;

  Extent size;
  std::vector<uint8_t> pixels;  // Rows of red, green and blue.

  const uint8_t* at(int64_t x, int64_t y) const { return &pixels[(y * size.width + x) * channels]; }
  Picture crop(int64_t x, int64_t y, Extent part) const;
};

// A PNG, JPEG, WebP or GIF. Its errors are Code::bad_input or Code::unsupported, and use its name.
struct PictureFile {
  std::string name;
  std::string bytes;

  static PictureFile read(const Path& path);

  // Upright. It reads only the header, and refuses what is past the limits.
  Extent measure() const;
  // The first frame, upright, with white behind whatever is transparent.
  Picture decode() const;
};

}  // namespace sixfold
