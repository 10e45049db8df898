#pragma once

#include "media/picture_settings.h"
#include "runtime/embedding_table.h"
#include "runtime/encoder.h"

namespace sixfold {

// A vision tower's two inputs: a tile's patches, and their positions. Copies share the table.
class PatchRows {
 public:
  PatchRows(PictureSettings settings, const FindTable& find);

  const PictureSettings& settings() const { return settings_; }
  // In the order of the tokens that they make.
  void append(const Picture& tile, InputRows& inputs) const;
  EncoderPorts ports(int64_t width) const;

 private:
  PictureSettings settings_;
  int64_t side_ = 0;  // Of the square of positions.
  std::shared_ptr<const std::vector<float>> positions_;
};

// From a picture to rows for a decoder. Any number of threads may share it.
class VisionModel {
 public:
  // Null if the bundle has no vision tower.
  static std::unique_ptr<VisionModel> load(const Bundle& bundle, const RunOptions& options,
                                           const Observer& observer);
  // The encoder has the ports of `rows`.
  VisionModel(PatchRows rows, std::unique_ptr<Encoder> encoder)
      : rows_(std::move(rows)), encoder_(std::move(encoder)) {}

  const PictureSettings& settings() const { return rows_.settings(); }
  Encoder& encoder() const { return *encoder_; }

  // A row for each of the layout's tokens.
  std::vector<float> encode(const PictureFile& file, const TileLayout& layout,
                            const Encoder::Report& report = {}) const;

 private:
  PatchRows rows_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace sixfold
