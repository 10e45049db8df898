#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/chat.h"

namespace sixfold {

// What a chat template responds to. Templates do not declare that, so this renders short trial chats.
class TemplateFeatures {
 public:
  using Render = std::function<std::string(const Chat&)>;
  TemplateFeatures(std::string_view source, Render render) : source_(source), render_(std::move(render)) {}

  // What the chat's `enable_thinking` asks for, as this template spells it. Nothing if it has no such switch.
  std::optional<Json::Member> thinking_argument(const Chat& chat) const;
  // Whether it leaves out a message's content if that is a string, or else a list of parts.
  bool drops_content(const Chat& chat, bool as_parts) const;
  // A line on each part of the chat that the template ignores.
  std::vector<std::string> notices(const Chat& chat) const;

 private:
  bool mentions(std::string_view word) const;
  std::optional<std::string> try_render(const Chat& chat) const;

  std::string_view source_;
  Render render_;
};

}  // namespace sixfold
