// run and tokenize.

#include <cstdlib>
#include <filesystem>

#include "answerer.h"
#include "chat_input.h"
#include "commands.h"
#include "common/console.h"
#include "common/input_file.h"
#include "pictures.h"

namespace cli {
namespace {

constexpr std::string_view chat_help =
    "Type a message. /image FILE adds a picture to it, /clear forgets the chat, Ctrl-C stops an answer, and "
    "/exit or Ctrl-D leaves.";

std::string trimmed(const std::string& text) {
  const size_t start = std::min(text.find_first_not_of(" \t\n"), text.size());
  return text.substr(start, text.find_last_not_of(" \t\n") + 1 - start);
}

// Terminals quote the name of a file that is dropped on them, as for a shell.
std::string file_named_by(const std::string& typed) {
  if (std::error_code absent; std::filesystem::exists(typed, absent)) return typed;
  std::string name;
  char quote = 0;
  for (size_t at = 0; at < typed.size(); ++at) {
    const char letter = typed[at];
    if (quote != 0 ? letter == quote : letter == '\'' || letter == '"')
      quote = quote != 0 ? '\0' : letter;
    else
      name += quote == 0 && letter == '\\' && at + 1 < typed.size() ? typed[++at] : letter;
  }
  const char* home = std::getenv("HOME");
  if (typed.starts_with("~/") && home != nullptr) name.replace(0, 1, home);
  return name == "-" ? "./-" : name;  // Standard input is the chat's own.
}

void add_image(const std::string& typed, Images& images, Console& console) {
  try {
    images.push_back(read_image(file_named_by(typed)));
    console.note("It goes with your next message.");
  } catch (const sixfold::Error& error) {
    console.report(error);
  }
}

ptrdiff_t pictures_in(Json::const_iterator first, const Json::const_iterator& end) {
  size_t count = 0;
  for (; first != end; ++first) count += count_pictures(*first);
  return static_cast<ptrdiff_t>(count);
}

// `images` are those of the chat, and then any for this message.
void take_turn(Json& chat, Images& images, const std::string& line, Answerer& answerer, Console& console) {
  Json& messages = chat["messages"];
  const size_t added = images.size() - pictures_in(messages.begin(), messages.end());
  messages.push_back(user_message(line, added));
  const auto take_back = [&] {
    messages.erase(messages.size() - 1);
    images.resize(images.size() - added);
  };
  try {
    const sixfold::Answer answer = answerer.answer(chat.dump(), images);
    const auto oldest = messages.begin() + (messages[0]["role"] == "system" ? 1 : 0);
    images.erase(images.begin(), images.begin() + pictures_in(oldest, oldest + answer.dropped_messages));
    messages.erase(oldest, oldest + answer.dropped_messages);
    if (answer.stop_reason == "cancelled" && answer.text.empty()) {
      take_back();
    } else {
      messages.push_back(message("assistant", answer.text));
    }
  } catch (const sixfold::Error& error) {
    const bool is_full = error.status() == SIXFOLD_CONTEXT_FULL;
    const bool blames_picture =
        !images.empty() && (error.status() == SIXFOLD_BAD_INPUT || error.status() == SIXFOLD_UNSUPPORTED);
    if (!is_full && !blames_picture) throw;
    take_back();
    console.report({error.status(), error.cause(),
                    (is_full ? "type /clear to start afresh, or " : "") + error.remedy()});
  }
  Console::forget_interrupt();
}

void chat_in_terminal(const Arguments& arguments, Images images, Console& console) {
  if (arguments.raw || arguments.json)
    fail_usage(std::string(arguments.raw ? "--raw" : "--json") + " needs a prompt",
               "give one as an argument, with --file or through a pipe");
  Json chat = new_chat(arguments);
  Answerer answerer(arguments, console);
  if (!answerer.has_chat_template())
    throw sixfold::Error(
        SIXFOLD_UNSUPPORTED, "the model has no chat template, so it cannot chat",
        "give a prompt with --raw, name a template with --template, or use an instruct model");
  console.note(chat_help);
  while (true) {
    std::string line;
    const Console::Line read = console.edit_line("> ", line);
    const std::string words = trimmed(line);
    if (read == Console::Line::end || words == "/exit" || words == "/quit" || words == "/bye") return;
    if (read == Console::Line::interrupted || words == "/help" || words == "/?" || words == "/image") {
      console.note(chat_help);
    } else if (words == "/clear") {
      chat = new_chat(arguments);
      images.clear();
      console.note("The chat is forgotten.");
    } else if (words.starts_with("/image ")) {
      add_image(trimmed(words.substr(words.find(' '))), images, console);
    } else if (!words.empty()) {
      take_turn(chat, images, line, answerer, console);
    }
  }
}

}  // namespace

void run(const Arguments& arguments, Console& console) {
  Images images;
  for (const std::string& path : arguments.images) images.push_back(read_image(path));
  std::optional<std::string> prompt =
      arguments.messages_file ? read_chat(arguments, &images) : read_prompt(arguments);
  if (!prompt) {
    chat_in_terminal(arguments, std::move(images), console);
    return;
  }
  if (!arguments.raw && !arguments.messages_file) {
    Json chat = new_chat(arguments);
    chat["messages"].push_back(user_message(*prompt, images.size()));
    prompt = chat.dump();
  }
  Answerer(arguments, console).answer(*prompt, images);
}

void tokenize(const Arguments& arguments, Console& console) {
  if (!arguments.file && !arguments.messages_file)
    fail_usage("there is nothing to tokenize", "add --file with a text, or --messages with a chat");
  const std::string input = arguments.file ? read_input(*arguments.file) : read_chat(arguments);
  const sixfold::Tokenizer tokenizer(arguments.model, arguments.model_options, console.watch());
  const std::string report = arguments.file ? tokenizer.encode(input) : tokenizer.encode_chat(input);
  const Json parsed = Json::parse(report);
  for (const Json& notice : parsed.value("notices", Json::array())) console.note(plain(notice));
  if (arguments.json) {
    console.print(report + "\n");
    return;
  }
  std::string ids;
  for (const Json& token : parsed["tokens"]) ids += (ids.empty() ? "" : " ") + token.dump();
  console.print(ids + "\n");
}

}  // namespace cli
