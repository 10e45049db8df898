#include "text/template_features.h"

#include <algorithm>
#include <cctype>

namespace sixfold {
namespace {

constexpr std::string_view usual_switch = "enable_thinking";
constexpr std::string_view trial_text = "A trial question";

struct ThinkingSwitch {
  std::string_view name;
  Json on;
  Json off;
};

// The spellings in published templates. The first that changes the prompt is taken.
std::vector<ThinkingSwitch> thinking_switches() {
  return {{usual_switch, true, false},
          {"thinking", true, false},
          {"reasoning", true, false},
          {"disable_reasoning", false, true},
          {"thinking_mode", "enabled", "disabled"},
          {"thinking_budget", -1, 0},
          {"reasoning_effort", "high", "no_think"},
          {"reasoning_effort", "high", "none"},
          {"reasoning_effort", "high", "minimal"}};
}

const Json* find_argument(const Chat& chat, std::string_view name) {
  const auto found = std::ranges::find(chat.arguments, name, &Json::Member::first);
  return found == chat.arguments.end() ? nullptr : &found->second;
}

// The chat's tools and arguments, with one short question.
Chat trial_of(const Chat& chat, Json content = trial_text) {
  return {.messages = {Json::object({{"role", "user"}, {"content", std::move(content)}})},
          .tools = chat.tools,
          .arguments = chat.arguments};
}

Chat with_argument(Chat chat, std::string_view name, const Json& value) {
  chat.arguments.emplace_back(name, value);
  return chat;
}

bool has_user_content(const Chat& chat, bool as_parts) {
  return std::ranges::any_of(chat.messages, [&](const Json& message) {
    const Json* role = message.find("role");
    const Json* content = message.find("content");
    return role != nullptr && *role == Json("user") && content != nullptr && content->is_array() == as_parts;
  });
}

}  // namespace

bool TemplateFeatures::mentions(std::string_view word) const {
  const auto in_name = [&](size_t at) {
    return at < source_.size() &&
           (std::isalnum(static_cast<uint8_t>(source_[at])) != 0 || source_[at] == '_');
  };
  for (size_t at = 0; (at = source_.find(word, at)) != std::string_view::npos; ++at)
    if ((at == 0 || !in_name(at - 1)) && !in_name(at + word.size())) return true;
  return false;
}

std::optional<std::string> TemplateFeatures::try_render(const Chat& chat) const {
  try {
    return render_(chat);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Json::Member> TemplateFeatures::thinking_argument(const Chat& chat) const {
  const Json* wanted = find_argument(chat, usual_switch);
  if (wanted == nullptr || !wanted->is_bool()) return std::nullopt;
  const Chat trial = trial_of(chat);
  for (const auto& [name, on, off] : thinking_switches()) {
    // Some templates print any level of effort that they are given, so the level must be one that they name.
    const auto names = [&](char mark) { return mentions(cat(mark, off.as_string(), mark)); };
    if (!mentions(name) || (off.is_string() && !names('"') && !names('\''))) continue;
    const std::optional<std::string> with = try_render(with_argument(trial, name, on));
    const std::optional<std::string> without = try_render(with_argument(trial, name, off));
    if (with && without && with != without) return Json::Member(name, wanted->as_bool() ? on : off);
  }
  return std::nullopt;
}

bool TemplateFeatures::drops_content(const Chat& chat, bool as_parts) const {
  const std::optional<std::string> text =
      try_render(trial_of(chat, as_parts ? text_as_parts(trial_text) : Json(trial_text)));
  return text && text->find(trial_text) == std::string::npos;
}

std::vector<std::string> TemplateFeatures::notices(const Chat& chat) const {
  std::vector<std::string> lines;
  for (const auto& [name, value] : chat.arguments) {
    if (name == usual_switch && value.is_bool()) {
      if (!thinking_argument(chat))
        lines.emplace_back(
            "The chat template has no switch for thinking, so --think (enable_thinking) changes nothing.");
    } else if (name == "messages" || name == "add_generation_prompt") {
      lines.push_back(cat("The argument ", quote(name), " is ignored, as the chat itself sets it."));
    } else if (!mentions(name)) {
      lines.push_back(cat("The chat template does not use the argument ", quote(name), "."));
    }
  }

  if (!chat.tools.empty()) {
    Chat trial = trial_of(chat);
    const std::optional<std::string> with_tools = try_render(trial);
    trial.tools.clear();
    if (with_tools && with_tools == try_render(trial))
      lines.emplace_back("The chat template ignores the tools: describe them in the system message.");
  }

  const auto drops = [&](bool as_parts) {
    return has_user_content(chat, as_parts) && drops_content(chat, as_parts);
  };
  if (drops(/*as_parts=*/true))
    lines.emplace_back("The chat template leaves out content that is a list of parts: give it as a string.");
  if (drops(/*as_parts=*/false))
    lines.emplace_back(
        R"(The chat template leaves out content that is a string: give it as [{"type": "text", "text": ...}].)");
  return lines;
}

}  // namespace sixfold
