#include "media/tiling.h"

#include <algorithm>
#include <cmath>

// The arithmetic is in doubles and in this order because Transformers' is: a pixel more can add a row of
// tiles.

namespace sixfold {
namespace {

double real(int64_t number) { return static_cast<double>(number); }
int64_t whole(double number) { return static_cast<int64_t>(number); }

// With this longer side, and the shorter one as `adjust` makes it.
template <class Adjust>
Extent with_longer_side(Extent size, int64_t side, const Adjust& adjust) {
  const double aspect = real(size.width) / real(size.height);
  const bool is_wide = size.width >= size.height;
  const int64_t shorter = adjust(whole(is_wide ? real(side) / aspect : real(side) * aspect));
  return is_wide ? Extent{side, shorter} : Extent{shorter, side};
}

TileLayout plan_cover(const Tiling& tiling, Extent size, int64_t longest_side, bool splits) {
  constexpr int64_t largest_side = 4096;
  const int64_t tile = tiling.tile;
  TileLayout layout{.overview = Extent{tile, tile}};
  if (longest_side > 0) {
    size = with_longer_side(size, longest_side,
                            [](int64_t side) { return std::max<int64_t>(side + side % 2, 1); });
    if (longest_side > largest_side)
      size = with_longer_side(size, largest_side, [](int64_t side) { return std::max<int64_t>(side, 1); });
    layout.steps.push_back(size);
  }
  if (!splits) return layout;
  const auto in_tiles = [&](int64_t side) { return std::max<int64_t>((side + tile - 1) / tile, 1) * tile; };
  size = with_longer_side(size, in_tiles(std::max(size.width, size.height)), in_tiles);
  layout.steps.push_back(size);
  if (size != layout.overview) layout.grid = {size.width / tile, size.height / tile};
  return layout;
}

Extent nearest_grid(const Tiling& tiling, Extent size, int64_t most_tiles) {
  Extent best{1, 1};
  double least = INFINITY;
  for (int64_t count = std::min(tiling.fewest_tiles, most_tiles); count <= most_tiles; ++count)
    for (int64_t columns = 1; columns <= count; ++columns) {
      if (count % columns != 0) continue;
      const double distance =
          std::fabs(real(size.width) / real(size.height) - real(columns) / real(count / columns));
      const bool fills_half = 2 * size.area() > tiling.tile * tiling.tile * count;
      if (distance < least || (distance == least && fills_half)) best = {columns, count / columns};
      least = std::min(least, distance);
    }
  return best;
}

// In whole tokens, and about as many pixels as the picture, within the limits.
Extent overview_of(const Tiling& tiling, Extent size) {
  const int64_t unit = tiling.patch * tiling.merge;
  const auto in_units = [&](const auto& count_of) {
    const auto side = [&](int64_t pixels) { return std::max<int64_t>(whole(count_of(real(pixels))), 1); };
    return Extent{side(size.width), side(size.height)};
  };
  Extent units = in_units([&](double side) { return std::nearbyint(side / real(unit)); });
  if (units.area() > tiling.most_tokens) {
    const double excess = std::sqrt(real(size.area()) / real(tiling.most_tokens * unit * unit));
    units = in_units([&](double side) { return side / excess / real(unit); });
  } else if (units.area() < tiling.fewest_tokens) {
    const double lack = std::sqrt(real(tiling.fewest_tokens * unit * unit) / real(size.area()));
    units = in_units([&](double side) { return std::ceil(side * lack / real(unit)); });
  }
  // A very thin picture would still be too long for the tower, and is squeezed.
  const int64_t room = tiling.most_patches() / (tiling.merge * tiling.merge);
  while (units.area() > room) --(units.width > units.height ? units.width : units.height);
  return {units.width * unit, units.height * unit};
}

TileLayout plan_shape(const Tiling& tiling, Extent size, int64_t most_tiles) {
  const int64_t unit = tiling.patch * tiling.merge;
  const auto rounded = [&](int64_t side) {
    return std::max(tiling.patch, whole(std::nearbyint(real(side) / real(unit))) * unit);
  };
  TileLayout layout{.overview = overview_of(tiling, size), .overview_follows_steps = false};
  const bool is_large = real(rounded(size.width) * rounded(size.height)) >
                        real(tiling.most_tokens * unit * unit) * tiling.tolerance;
  if (!is_large || most_tiles == 1) return layout;
  const Extent grid = nearest_grid(tiling, size, most_tiles);
  if (grid.area() == 1) return layout;
  layout.grid = grid;
  layout.steps = {{grid.width * tiling.tile, grid.height * tiling.tile}};
  if (!tiling.has_overview) layout.overview.reset();
  return layout;
}

}  // namespace

TileLayout Tiling::plan(Extent picture, int64_t max_tiles) const {
  const int64_t limit = max_tiles > 0 ? std::min(max_tiles, most_tiles) : most_tiles;
  if (scheme == Scheme::square) return {.overview = Extent{tile, tile}};
  if (scheme == Scheme::shape) return plan_shape(*this, picture, limit);
  TileLayout layout = plan_cover(*this, picture, longest_side, /*splits=*/limit > 1);
  while (layout.grid.area() > limit)
    layout = plan_cover(*this, picture, (std::max(layout.grid.width, layout.grid.height) - 1) * tile,
                        /*splits=*/true);
  return layout;
}

std::vector<Picture> Tiling::cut(const Picture& picture, const TileLayout& layout) const {
  Picture scaled;
  const Picture* latest = &picture;
  for (const Extent size : layout.steps) latest = &(scaled = resize(*latest, size, filter));
  std::vector<Picture> tiles;
  for (int64_t row = 0; row < layout.grid.height; ++row)
    for (int64_t column = 0; column < layout.grid.width; ++column)
      tiles.push_back(scaled.crop(column * tile, row * tile, {tile, tile}));
  if (layout.overview)
    tiles.push_back(resize(layout.overview_follows_steps ? *latest : picture, *layout.overview, filter));
  return tiles;
}

int64_t Tiling::most_patches() const {
  const int64_t of_tile = patches_of({tile, tile}).area();
  return scheme == Scheme::shape ? std::max(most_tiles > 1 ? of_tile : 0, most_tokens * merge * merge)
                                 : of_tile;
}

}  // namespace sixfold
