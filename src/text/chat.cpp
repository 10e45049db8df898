#include "text/chat.h"

#include <optional>

namespace sixfold {
namespace {

bool has_role(const Json& message, std::string_view role) {
  const Json* found = message.find("role");
  return found != nullptr && found->is_string() && found->as_string() == role;
}

// Nothing, unless the content is a list of parts that are all text.
std::optional<std::string> joined_parts(const Json& message) {
  const Json* content = message.find("content");
  if (content == nullptr || !content->is_array()) return std::nullopt;
  std::vector<std::string_view> texts;
  for (const Json& part : content->as_array()) {
    const Json* text = part.find("text");
    if (text == nullptr || !text->is_string()) return std::nullopt;
    texts.push_back(text->as_string());
  }
  return join(texts, "\n");
}

}  // namespace

void Chat::add(std::string_view role, std::string_view content) {
  messages.push_back(Json::object({{"role", role}, {"content", content}}));
}

Chat Chat::from_json(Json document, std::string origin) {
  const bool bare = document.is_array();
  const JsonField root(std::move(document), std::move(origin), Code::bad_input,
                       R"(write a chat as {"messages": [{"role": "user", "content": "Hello"}]})");
  Chat chat;
  for (const JsonField& message : (bare ? root : root["messages"]).items()) {
    if (message["role"].string().empty()) message["role"].fail("is empty");
    // A template would take a misspelt key for an empty message. Other roles may hold tool calls instead.
    if (has_role(message.value(), "user") && !message["content"].present())
      message["content"].fail("is missing");
    chat.messages.push_back(message.value());
  }
  if (bare) return chat;
  if (root["tools"].present())
    for (const JsonField& tool : root["tools"].items()) {
      if (!tool.value().is_object()) tool.fail("must be an object");
      chat.tools.push_back(tool.value());
    }
  if (const JsonField arguments = root["chat_template_kwargs"]; arguments.present()) {
    if (!arguments.value().is_object()) arguments.fail("must be an object");
    chat.arguments = arguments.value().as_object();
  }
  chat.add_generation_prompt = root["add_generation_prompt"].boolean_or(true);
  return chat;
}

Json text_as_parts(std::string_view text) {
  return Json::Array{Json::object({{"type", "text"}, {"text", text}})};
}

Chat with_plain_messages(Chat chat) {
  for (Json& message : chat.messages) {
    if (has_role(message, "developer")) message.set("role", "system");
    if (auto text = joined_parts(message)) message.set("content", std::move(*text));
  }
  std::vector<std::string_view> instructions;
  for (const Json& message : chat.messages) {
    const Json* content = message.find("content");
    if (!has_role(message, "system") || content == nullptr || !content->is_string()) break;
    instructions.push_back(content->as_string());
  }
  if (instructions.size() > 1) {
    chat.messages[0].set("content", join(instructions, "\n\n"));
    chat.messages.erase(chat.messages.begin() + 1, chat.messages.begin() + std::ssize(instructions));
  }
  return chat;
}

std::vector<size_t> turn_starts(const Chat& chat) {
  std::vector<size_t> starts;
  for (size_t index = 0; index < chat.messages.size(); ++index) {
    const Json& message = chat.messages[index];
    const bool instructs = has_role(message, "system") || has_role(message, "developer");
    if (starts.empty() ? !instructs : has_role(message, "user")) starts.push_back(index);
  }
  return starts;
}

}  // namespace sixfold
