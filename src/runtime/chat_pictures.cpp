#include "runtime/chat_pictures.h"

#include "media/data_url.h"

namespace sixfold {
namespace {

bool is_picture(const Json& part) {
  const Json* type = part.find("type");
  return type != nullptr && (*type == Json("image") || *type == Json("image_url"));
}

// In OpenAI's spelling, or one of Transformers'.
const Json* find_url(const Json& part) {
  for (const char* key : {"image_url", "image", "url", "path"})
    if (const Json* value = part.find(key); value != nullptr && !value->is_null())
      return value->find("url") != nullptr ? value->find("url") : value;
  return nullptr;
}

}  // namespace

std::vector<PictureFile> take_pictures(Chat& chat, std::vector<PictureFile> given) {
  std::vector<PictureFile> files;
  size_t places = 0;
  for (Json& message : chat.messages) {
    const Json* content = message.find("content");
    if (content == nullptr || !content->is_array()) continue;
    Json::Array parts = content->as_array();
    for (Json& part : parts) {
      if (!is_picture(part)) continue;
      const std::string name = cat("picture ", files.size() + 1, " of the chat");
      if (const Json* url = find_url(part)) {
        files.push_back({name, decode_data_url(url->is_string() ? url->as_string() : url->dump(), name)});
      } else if (places++ < given.size()) {
        files.push_back(std::move(given[places - 1]));
      }
      part = Json::object({{"type", "image"}});
    }
    message.set("content", std::move(parts));
  }
  if (places == given.size()) return files;
  throw Error(Code::bad_input, {.cause = cat("the chat has places for ", places, " pictures, and ",
                                             given.size(), " were given"),
                                .remedy = R"(put one {"type": "image"} among a message's content for each)"});
}

}  // namespace sixfold
