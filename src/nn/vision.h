#pragma once

// What the families that see pictures share.

#include "media/picture_settings.h"
#include "nn/blocks.h"

namespace sixfold {

// What a family says about its vision tower and projector, besides the graph that it builds. The graph takes
// `patches`, each as rows of pixels, and their `positions`. The patches of one token are consecutive.
struct VisionParts {
  Value rows;       // [wanted, the decoder's hidden]: what the decoder takes in place of embeddings.
  Scope positions;  // A square of them, row by row. It is resized for a tile of another shape.
  PictureSettings settings;
};

// The files that describe a model's pictures.
struct VisionSettings {
  JsonField config;
  JsonField images;     // The image processor's.
  JsonField tokenizer;  // tokenizer_config.json
};

// Fills in how bytes become numbers, and the filter.
PictureSettings read_pixel_settings(const JsonField& images, Filter default_filter);

// SigLIP's plan (Zhai et al., 2023), up to its last norm, with each token's patches joined in one row.
struct SiglipTower {
  struct Defaults {
    int64_t hidden = 768;
    int64_t heads = 12;
    int64_t patch = 16;
  };
  SiglipTower(const Scope& tower, const JsonField& settings, const Defaults& defaults);

  // For tiles of exactly its own size.
  void require_tile(const JsonField& setting, const Tiling& tiling) const;
  Value grouped_rows(const Tiling& tiling) const;

  Scope scope;
  JsonField config;
  int64_t hidden;
  int64_t heads;
  int64_t patch;
  double epsilon;
  Scope positions;
  int64_t side;  // Of the square of positions.
};

}  // namespace sixfold
