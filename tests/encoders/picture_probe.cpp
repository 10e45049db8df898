// Shows the tests what becomes of pictures. It prints a line of JSON, and then the bytes of each tile.
//
//   picture_probe decode FILE
//   picture_probe tiles FILE SETTINGS_JSON MAX_TILES
//   picture_probe logits BUNDLE CHAT_JSON FILE...

#include <iostream>

#include "runtime/prompt.h"

namespace sixfold {
namespace {

void print(Json head, const std::vector<Picture>& tiles) {
  Json::Array sizes;
  for (const Picture& tile : tiles) sizes.emplace_back(std::vector{tile.size.width, tile.size.height});
  head.set("sizes", sizes);
  std::cout << head.dump() << '\n';
  for (const Picture& tile : tiles)
    std::cout.write(reinterpret_cast<const char*>(tile.pixels.data()), std::ssize(tile.pixels));
}

void print_tiles(const PictureFile& file, std::string_view json, int64_t max_tiles) {
  const Tiling tiling =
      PictureSettings::from_json({Json::parse(json, "settings"), "settings", Code::bad_input, ""}).tiling;
  const TileLayout layout = tiling.plan(file.measure(), max_tiles);
  print(Json::object({{"grid", std::vector{layout.grid.width, layout.grid.height}}}),
        tiling.cut(file.decode(), layout));
}

void print_logits(const Path& bundle, std::string_view chat, std::span<char* const> files) {
  const auto model = TextModel::load(Bundle(bundle), {}, {});
  Pictures pictures;
  for (const char* file : files) pictures.files.push_back(PictureFile::read(file));
  PictureCache cache(*model->vision(), model->picture_token());
  cache.show(pictures);
  const Prompt prompt =
      Prompt::from_chat(*model, Chat::from_json(Json::parse(chat, "chat"), "chat"), {}, &cache);
  const std::vector<Token> rows = cache.claim_rows(prompt.tokens);
  cache.encode({});
  const auto take = [&](int64_t /*index*/, std::span<float> logits) {
    print(Json::object({{"prompt", prompt.tokens}, {"logits", std::vector(logits.begin(), logits.end())}}),
          {});
  };
  model->decoder().run(*model->decoder().new_session(), rows, Wanted::last, take, {}, &cache);
}

}  // namespace
}  // namespace sixfold

int main(int argc, char** argv) {
  using namespace sixfold;
  try {
    const std::string_view command = argv[1];
    if (command == "decode") print(Json::object(), {PictureFile::read(argv[2]).decode()});
    if (command == "tiles") print_tiles(PictureFile::read(argv[2]), argv[3], std::stoll(argv[4]));
    if (command == "logits") print_logits(argv[2], argv[3], {argv + 4, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
