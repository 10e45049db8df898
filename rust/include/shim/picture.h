#pragma once

#include <cstdint>

#include "shim/common.h"

// The image crate, for PNG, JPEG, WebP and GIF. Both entries turn a picture as its EXIF says.
extern "C" {
struct ShimPictureHeader {
  uint32_t width;
  uint32_t height;
  bool has_alpha;
};
bool shim_picture_header(ShimText file, ShimPictureHeader* header, ShimSink error);
// Writes the rows of the first frame, as bytes of RGB or RGBA, in one piece.
bool shim_picture_decode(ShimText file, bool with_alpha, ShimSink pixels, ShimSink error);
}
