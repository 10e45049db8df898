#pragma once

// How a picture becomes the tiles that a vision tower takes.

#include <optional>
#include <vector>

#include "media/resize.h"

namespace sixfold {

// A grid of square tiles, perhaps empty, and then perhaps the whole picture.
struct TileLayout {
  // The sizes that the picture passes through. The last is the grid's, if there is one.
  std::vector<Extent> steps;
  Extent grid;  // In tiles.
  std::optional<Extent> overview;
  bool overview_follows_steps = true;  // Otherwise it is scaled from the original.

  int64_t tiles() const { return grid.area() + (overview ? 1 : 0); }
};

struct Tiling {
  enum class Scheme : uint8_t {
    square,  // One tile, whatever the picture's shape.
    cover,   // Scaled to `longest_side`, then stretched to whole tiles. The overview is one more.
    shape,   // The grid nearest to its shape, if it is large. The overview keeps that shape.
  };

  Scheme scheme = Scheme::square;
  Filter filter = Filter::bilinear;
  int64_t tile = 0;          // Its side, in pixels.
  int64_t patch = 0;         // Likewise.
  int64_t merge = 1;         // The side, in patches, of the square that makes one token.
  int64_t most_tiles = 1;    // Of a grid. With 1 there is none.
  int64_t longest_side = 0;  // For `cover`. 0 leaves the picture as it is.

  // For `shape`.
  int64_t fewest_tiles = 1;
  bool has_overview = true;   // Beside a grid.
  int64_t fewest_tokens = 0;  // Of the overview.
  int64_t most_tokens = 0;
  double tolerance = 1;  // How many times the overview's pixels a picture may have, and get no grid.

  // `max_tiles`, unless 0, is a further limit on the grid.
  TileLayout plan(Extent picture, int64_t max_tiles = 0) const;
  std::vector<Picture> cut(const Picture& picture, const TileLayout& layout) const;

  Extent patches_of(Extent pixels) const { return {pixels.width / patch, pixels.height / patch}; }
  int64_t tokens_of(Extent pixels) const { return patches_of(pixels).area() / (merge * merge); }
  int64_t most_patches() const;  // Of a tile or an overview.
};

}  // namespace sixfold
