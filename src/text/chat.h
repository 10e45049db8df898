#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_field.h"

namespace sixfold {

// A conversation in the form that Transformers' chat templates take.
struct Chat {
  Json::Array messages;    // Objects with a `role`, and usually a `content`.
  Json::Array tools;       // JSON schemas of functions.
  Json::Object arguments;  // More variables for the template, such as `enable_thinking`.
  bool add_generation_prompt = true;

  void add(std::string_view role, std::string_view content);

  // From a list of messages, or from an object with `messages` and optionally `tools`,
  // `chat_template_kwargs` and `add_generation_prompt`. Errors name `origin`.
  static Chat from_json(Json document, std::string origin);
};

Json text_as_parts(std::string_view text);  // A message's content, as a list of one part.

// In the form that most templates need: `developer` becomes `system`, the opening system messages become one,
// and parts stay parts only around pictures.
Chat with_plain_messages(Chat chat);

// Where each turn starts: a turn is a user's message and all up to the next one. The first starts right after
// the opening system messages, which belong to none.
std::vector<size_t> turn_starts(const Chat& chat);

}  // namespace sixfold
