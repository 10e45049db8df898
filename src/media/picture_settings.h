#pragma once

#include <array>
#include <string>

#include "base/json_field.h"
#include "base/token.h"
#include "media/tiling.h"

namespace sixfold {

// The text around a picture's tokens in a prompt.
struct PictureMarkers {
  std::string placeholder;  // What the chat template writes for a picture. All the rest replaces it.
  std::string start;
  std::string tile;  // Before each of the grid's. "{row}" and "{column}" count from 1.
  std::string row_end;
  std::string overview;  // Before it, if it follows a grid.
  std::string alone;     // Before it otherwise.
  std::string end;
};

// All that the host does for a model's pictures. It stands in for the processor's files in a bundle.
struct PictureSettings {
  Tiling tiling;
  // A channel's byte becomes byte * gain + offset.
  std::array<float, Picture::channels> gains{};
  std::array<float, Picture::channels> offsets{};
  PictureMarkers markers;
  Token token = 0;         // It stands for each of the tower's rows.
  bool both_ways = false;  // Whether those see each other in the decoder, whatever their order.

  static PictureSettings from_json(const JsonField& json);
  Json to_json() const;

  int64_t tokens_of(const TileLayout& layout) const;
  // What replaces the placeholder. `spelling` is that of `token`.
  std::string text_for(const TileLayout& layout, std::string_view spelling) const;
};

}  // namespace sixfold
