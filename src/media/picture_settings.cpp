#include "media/picture_settings.h"

#include <algorithm>

namespace sixfold {
namespace {

constexpr std::array<std::string_view, 3> scheme_names = {"square", "cover", "shape"};

struct Count {
  std::string_view key;
  int64_t Tiling::* member;
  int64_t least;
  int64_t most;
};
constexpr auto counts = std::to_array<Count>({{"tile", &Tiling::tile, 1, 4096},
                                              {"patch", &Tiling::patch, 1, 256},
                                              {"merge", &Tiling::merge, 1, 64},
                                              {"most_tiles", &Tiling::most_tiles, 1, 1024},
                                              {"longest_side", &Tiling::longest_side, 0, 1 << 16},
                                              {"fewest_tiles", &Tiling::fewest_tiles, 1, 1024},
                                              {"fewest_tokens", &Tiling::fewest_tokens, 0, 1 << 14},
                                              {"most_tokens", &Tiling::most_tokens, 0, 1 << 14}});

constexpr auto marker_keys = std::to_array<std::pair<std::string_view, std::string PictureMarkers::*>>(
    {{"placeholder", &PictureMarkers::placeholder},
     {"start", &PictureMarkers::start},
     {"tile", &PictureMarkers::tile},
     {"row_end", &PictureMarkers::row_end},
     {"overview", &PictureMarkers::overview},
     {"alone", &PictureMarkers::alone},
     {"end", &PictureMarkers::end}});

std::array<float, Picture::channels> read_channels(const JsonField& field) {
  const std::vector<JsonField> items = field.items();
  if (items.size() != Picture::channels) field.fail("should have a number for each of three channels");
  std::array<float, Picture::channels> values{};
  std::ranges::transform(items, values.begin(),
                         [](const JsonField& item) { return static_cast<float>(item.number()); });
  return values;
}

std::string with_number(std::string text, std::string_view name, int64_t number) {
  const size_t at = text.find(name);
  return at == std::string::npos ? text : text.replace(at, name.size(), std::to_string(number));
}

}  // namespace

PictureSettings PictureSettings::from_json(const JsonField& json) {
  PictureSettings settings{.gains = read_channels(json["gains"]),
                           .offsets = read_channels(json["offsets"]),
                           .token = static_cast<Token>(json["token"].integer(0, 1 << 22)),
                           .both_ways = json["both_ways"].boolean()};
  Tiling& tiling = settings.tiling;
  const auto* scheme = std::ranges::find(scheme_names, json["scheme"].string());
  if (scheme == scheme_names.end())
    json["scheme"].fail(cat("is the unknown scheme ", quote(json["scheme"].string())));
  tiling.scheme = static_cast<Tiling::Scheme>(scheme - scheme_names.begin());
  tiling.filter = static_cast<Filter>(json["filter"].integer(1, 3));
  for (const auto& [key, member, least, most] : counts) tiling.*member = json[key].integer(least, most);
  tiling.has_overview = json["has_overview"].boolean();
  tiling.tolerance = json["tolerance"].number();
  if (tiling.tile < tiling.patch || tiling.tile / tiling.patch % tiling.merge != 0)
    json["tile"].fail("is no whole number of tokens");
  if (tiling.scheme == Tiling::Scheme::shape && tiling.most_tokens == 0) json["most_tokens"].fail("is 0");
  for (const auto& [key, member] : marker_keys) settings.markers.*member = json["markers"][key].string();
  if (settings.markers.placeholder.empty()) json["markers"]["placeholder"].fail("is empty");
  return settings;
}

Json PictureSettings::to_json() const {
  Json texts = Json::object();
  for (const auto& [key, member] : marker_keys) texts.set(key, markers.*member);
  Json json = Json::object({{"scheme", scheme_names.at(static_cast<size_t>(tiling.scheme))},
                            {"filter", static_cast<int>(tiling.filter)},
                            {"has_overview", tiling.has_overview},
                            {"tolerance", tiling.tolerance},
                            {"gains", Json::Array(gains.begin(), gains.end())},
                            {"offsets", Json::Array(offsets.begin(), offsets.end())},
                            {"markers", texts},
                            {"token", token},
                            {"both_ways", both_ways}});
  for (const Count& count : counts) json.set(count.key, tiling.*count.member);
  return json;
}

int64_t PictureSettings::tokens_of(const TileLayout& layout) const {
  return layout.grid.area() * tiling.tokens_of({tiling.tile, tiling.tile}) +
         tiling.tokens_of(layout.overview.value_or(Extent()));
}

std::string PictureSettings::text_for(const TileLayout& layout, std::string_view spelling) const {
  std::string text = markers.start;
  const auto add = [&](const std::string& marker, Extent size) {
    text += marker;
    for (int64_t i = 0; i < tiling.tokens_of(size); ++i) text += spelling;
  };
  for (int64_t row = 1; row <= layout.grid.height; ++row) {
    for (int64_t column = 1; column <= layout.grid.width; ++column)
      add(with_number(with_number(markers.tile, "{row}", row), "{column}", column),
          {tiling.tile, tiling.tile});
    text += markers.row_end;
  }
  if (layout.overview) add(layout.grid.area() > 0 ? markers.overview : markers.alone, *layout.overview);
  return text + markers.end;
}

}  // namespace sixfold
