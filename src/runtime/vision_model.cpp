#include "runtime/vision_model.h"

#include <cmath>
#include <random>

namespace sixfold {
namespace {

// Blotches of colour, in a shape of this many patches.
Picture sample_tile(const Tiling& tiling, int64_t patches, uint32_t seed) {
  const int64_t tokens = patches / (tiling.merge * tiling.merge), unit = tiling.patch * tiling.merge;
  auto height = static_cast<int64_t>(std::sqrt(tokens));
  while (tokens % height != 0) --height;
  std::mt19937 random(seed);
  Picture blotches{{8, 8}, std::vector<uint8_t>(Picture::channels * 8 * 8)};
  for (uint8_t& value : blotches.pixels) value = static_cast<uint8_t>(random() >> 8);
  return resize(blotches, {tokens / height * unit, height * unit}, Filter::bilinear);
}

}  // namespace

PatchRows::PatchRows(PictureSettings settings, const FindTable& find) : settings_(std::move(settings)) {
  const std::optional<EmbeddingTable> table = find(position_tensor);
  side_ = table ? std::llround(std::sqrt(table->vocabulary)) : 0;
  if (!table || side_ * side_ != table->vocabulary)
    throw Error(Code::bad_bundle, {.cause = "the bundle has no sound table of its patches' positions",
                                   .remedy = std::string(Bundle::damage_remedy)});
  positions_ = std::make_shared<const std::vector<float>>(table->read_all());
}

void PatchRows::append(const Picture& tile, InputRows& inputs) const {
  const int64_t patch = settings_.tiling.patch, merge = settings_.tiling.merge;
  const Extent grid = settings_.tiling.patches_of(tile.size);
  const std::vector<float> positions = resize(*positions_, {side_, side_}, grid, Filter::bilinear);
  const int64_t width = std::ssize(positions) / grid.area();
  for (int64_t index = 0; index < grid.area(); ++index) {
    const int64_t token = index / (merge * merge), within = index % (merge * merge),
                  tokens_across = grid.width / merge;
    const int64_t x = token % tokens_across * merge + within % merge,
                  y = token / tokens_across * merge + within / merge;
    for (int64_t line = 0; line < patch; ++line) {
      const uint8_t* bytes = tile.at(x * patch, y * patch + line);
      for (int64_t pixel = 0; pixel < patch; ++pixel)
        for (size_t channel = 0; channel < Picture::channels; ++channel)
          inputs[0].push_back(static_cast<float>(*bytes++) * settings_.gains[channel] +
                              settings_.offsets[channel]);
    }
    const auto position = positions.begin() + (y * grid.width + x) * width;
    inputs[1].insert(inputs[1].end(), position, position + width);
  }
}

EncoderPorts PatchRows::ports(int64_t width) const {
  return {
      .inputs = 2, .width = width, .sample = [own = *this](int64_t rows, uint32_t seed, InputRows& inputs) {
        own.append(sample_tile(own.settings_.tiling, rows, seed), inputs);
      }};
}

std::unique_ptr<VisionModel> VisionModel::load(const Bundle& bundle, const RunOptions& options,
                                               const Observer& observer) {
  const JsonField description = bundle.manifest()["stages"]["vision"];
  if (!description.present()) return nullptr;
  const PatchRows rows(PictureSettings::from_json(description["settings"]), tables_of(bundle, description));
  const StoredStage stage{bundle, description, rows.settings().tiling.most_patches()};
  return std::make_unique<VisionModel>(
      rows, Encoder::load(device_for_bundle(bundle, options.device), stage,
                          rows.ports(description["width"].integer(1, 1 << 20)), options, observer));
}

std::vector<float> VisionModel::encode(const PictureFile& file, const TileLayout& layout,
                                       const Encoder::Report& report) const {
  const Tiling& tiling = settings().tiling;
  const std::vector<Picture> tiles = tiling.cut(file.decode(), layout);
  std::vector<Sequence> sequences;
  std::vector<int64_t> starts = {0};
  for (const Picture& tile : tiles) {
    sequences.push_back({tiling.patches_of(tile.size).area()});
    starts.push_back(starts.back() + tiling.tokens_of(tile.size) * encoder_->width());
  }
  std::vector<float> rows(starts.back());
  encoder_->run(
      sequences, [&](size_t index, InputRows& inputs) { rows_.append(tiles[index], inputs); },
      [&](size_t index, std::span<const float> result) { std::ranges::copy(result, &rows[starts[index]]); },
      report);
  return rows;
}

}  // namespace sixfold
