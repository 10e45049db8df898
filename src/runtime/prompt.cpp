#include "runtime/prompt.h"

#include <algorithm>

namespace sixfold {
namespace {

constexpr std::string_view text_remedy = "shorten it, or choose a larger --ctx if the model allows one";
constexpr std::string_view picture_remedy =
    "choose fewer --max-tiles, show fewer pictures, or choose a larger --ctx if the model allows one";

struct EncodedText {
  std::vector<Token> tokens;  // Empty if the length is only an estimate.
  int64_t length = 0;
};

EncodedText encode(const TextModel& model, std::string_view text, Framing framing) {
  if (const auto estimate = model.tokenizer().estimate_if_far_over(model.context(), text))
    return {{}, *estimate};
  std::vector<Token> tokens = model.tokenizer().encode(text, framing);
  const int64_t length = std::ssize(tokens);
  return {std::move(tokens), length};
}

std::vector<Token> require_fit(const TextModel& model, EncodedText encoding, std::string_view remedy) {
  if (encoding.length == 0)
    throw Error(Code::invalid_argument,
                {.cause = "the prompt is empty", .remedy = "give some text to continue"});
  if (encoding.length < model.context()) return std::move(encoding.tokens);
  throw Error(Code::context_full,
              {.cause = cat("the prompt has ", encoding.tokens.empty() ? "about " : "", encoding.length,
                            " tokens, but the context holds ", model.context(), ", the answer included"),
               .remedy = std::string(remedy)});
}

Prompt continuation(const TextModel& model, EncodedText encoding) {
  Prompt prompt{.tokens = require_fit(model, std::move(encoding), text_remedy)};
  prompt.is_continued =
      !std::ranges::all_of(prompt.tokens, [&](Token token) { return model.vocabulary().is_special(token); });
  return prompt;
}

// Rendering copies a chat several times, which a pasted file of many megabytes should not wait for.
void refuse_huge_question(const TextModel& model, const Chat& chat) {
  const Json* content = chat.messages.empty() ? nullptr : chat.messages.back().find("content");
  if (content == nullptr || !content->is_string()) return;
  if (const auto estimate = model.tokenizer().estimate_if_far_over(model.context(), content->as_string()))
    require_fit(model, {{}, *estimate}, text_remedy);
}

Chat without_messages(Chat chat, size_t first, size_t end) {
  const auto start = chat.messages.begin();
  chat.messages.erase(start + static_cast<ptrdiff_t>(first), start + static_cast<ptrdiff_t>(end));
  return chat;
}

// By a short trial, which costs the same however long the chat is.
int64_t count_passing_tokens(const TextModel& model, const Chat& chat) {
  Chat trial{.arguments = chat.arguments, .add_generation_prompt = chat.add_generation_prompt};
  const auto encode_trial = [&] {
    return model.tokenizer().encode(model.chat_template().render(trial), Framing::as_written);
  };
  try {
    trial.add("user", "A");
    const std::vector<Token> now = encode_trial();
    trial.add("assistant", "B");
    trial.add("user", "C");
    const std::vector<Token> next = encode_trial();
    return now.end() - std::ranges::mismatch(now, next).in1;
  } catch (const Error&) {
    return 0;  // The template wants another kind of chat.
  }
}

Prompt fit_chat(const TextModel& model, const Chat& chat, const GenerationOptions& options,
                const PictureCache* pictures) {
  refuse_huge_question(model, chat);
  const auto encode_rendered = [&](const std::string& text) {
    return encode(model, pictures != nullptr ? pictures->write_into(text) : text, Framing::as_written);
  };
  const std::string text = model.chat_template().render(chat);
  if (pictures != nullptr) pictures->require_placeholders(text);
  EncodedText whole = encode_rendered(text);
  const std::vector<size_t> starts = turn_starts(chat);
  if (starts.size() < 2)
    return {.tokens =
                require_fit(model, std::move(whole), pictures != nullptr ? picture_remedy : text_remedy)};
  if (!options.drop_oldest_turns)
    return {.tokens = require_fit(model, std::move(whole),
                                  "start a new chat, have the oldest turns dropped, or choose a larger --ctx "
                                  "if the model allows one")};

  const int64_t room =
      std::max<int64_t>(1, std::min(options.max_tokens.value_or(model.context()), model.context() / 4));
  const auto is_too_long = [&](const EncodedText& encoding) {
    return encoding.length + room > model.context();
  };
  if (!is_too_long(whole)) return {.tokens = require_fit(model, std::move(whole), text_remedy)};
  const auto encode_from = [&](size_t start) {
    return encode_rendered(model.chat_template().render(without_messages(chat, starts[0], start)));
  };
  // If no earlier turn leaves that room, the search ends at the latest, which always stays.
  const size_t start = *std::partition_point(starts.begin() + 1, starts.end() - 1,
                                             [&](size_t first) { return is_too_long(encode_from(first)); });
  return {.tokens = require_fit(model, encode_from(start),
                                "every earlier turn was dropped: shorten the message, or choose a larger "
                                "--ctx if the model allows one"),
          .dropped_messages = static_cast<int64_t>(start - starts[0])};
}

}  // namespace

Prompt Prompt::from_tokens(const TextModel& model, std::span<const Token> tokens) {
  return continuation(model, {{tokens.begin(), tokens.end()}, std::ssize(tokens)});
}

Prompt Prompt::from_text(const TextModel& model, std::string_view text, const PictureCache* pictures) {
  if (pictures == nullptr) return continuation(model, encode(model, text, Framing::add_special_tokens));
  pictures->require_placeholders(text);
  return from_text(model, pictures->write_into(text));
}

Prompt Prompt::from_chat(const TextModel& model, const Chat& chat, const GenerationOptions& options,
                         const PictureCache* pictures) {
  Prompt prompt = fit_chat(model, chat, options, pictures);
  prompt.passing_tokens = count_passing_tokens(model, chat);
  return prompt;
}

}  // namespace sixfold
