#include "text/speech_tokens.h"

#include <algorithm>

#include "text/languages.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

[[noreturn]] void fail_tokenizer(std::string_view problem) {
  throw Error(Code::bad_checkpoint, {.cause = cat("the tokenizer does not suit a model of speech: ", problem),
                                     .remedy = "get the model's original tokenizer.json"});
}

Token require_token(const Tokenizer& tokenizer, std::string_view spelling) {
  const std::optional<Token> token = tokenizer.find(spelling);
  if (!token) fail_tokenizer(cat("it has no token ", spelling));
  return *token;
}

std::vector<Token> read_tokens(const JsonField& list, int64_t vocabulary) {
  std::vector<Token> tokens;
  if (list.present())
    for (const int64_t token : list.integers(0, vocabulary - 1)) tokens.push_back(static_cast<Token>(token));
  return tokens;
}

// The token that an older checkpoint forces at a position, or -1.
int64_t forced_at(const JsonField& forced, int64_t position) {
  if (forced.present())
    for (const JsonField& pair : forced.items())
      if (const std::vector<JsonField> both = pair.items(); both.size() == 2 && both[0].integer() == position)
        return both[1].integer_or(-1);
  return -1;
}

}  // namespace

SpeechTokens::SpeechTokens(const Path& folder, const Tokenizer& tokenizer, int64_t vocabulary)
    : end(require_token(tokenizer, "<|endoftext|>")),
      start(require_token(tokenizer, "<|startoftranscript|>")),
      earlier_text(require_token(tokenizer, "<|startofprev|>")),
      no_speech(
          require_token(tokenizer, tokenizer.find("<|nocaptions|>") ? "<|nocaptions|>" : "<|nospeech|>")),
      translate(require_token(tokenizer, "<|translate|>")),
      transcribe(require_token(tokenizer, "<|transcribe|>")),
      no_timestamps(require_token(tokenizer, "<|notimestamps|>")),
      first_timestamp(no_timestamps + 1) {
  const auto [least, most] = std::minmax({start, earlier_text, no_speech, translate, transcribe});
  if (least <= end || most >= no_timestamps) fail_tokenizer("its markers are in an unknown order");
  if (first_timestamp >= vocabulary)
    fail_tokenizer(
        cat("its timestamps start at ", first_timestamp, ", and the model has ", vocabulary, " tokens"));

  const JsonField config = read_settings(folder, "config.json"),
                  settings = read_settings(folder, "generation_config.json");
  suppressed = read_tokens(settings["suppress_tokens"].or_else(config["suppress_tokens"]), vocabulary);
  suppressed_first =
      read_tokens(settings["begin_suppress_tokens"].or_else(config["begin_suppress_tokens"]), vocabulary);
  const JsonField latest = settings["max_initial_timestamp_index"];
  latest_first_timestamp = latest.present() ? latest.integer(0, 1 << 20) : 50;

  const JsonField language = settings["language"], task = settings["task"];
  const auto forced = [&](int64_t position) {
    return language.present() || task.present()
               ? -1
               : forced_at(settings["forced_decoder_ids"].or_else(config["forced_decoder_ids"]), position);
  };
  constexpr int64_t english_vocabulary = 51864;
  if (settings["is_multilingual"].boolean_or(vocabulary != english_vocabulary)) {
    const std::vector<Tokenizer::Entry> entries = tokenizer.entries();
    for (Token token = start + 1; token < translate; ++token) {
      const std::string code = language_code(entries.at(token).spelling);
      languages[code] = token;
      if (token == forced(1)) default_language = code;
    }
  }
  if (language.present()) default_language = language_code(language.string());
  if (language.present() && !knows(default_language))
    language.fail(cat("is ", quote(language.string()), ", which the model has no token for"));
  translates_by_default = task.string_or("") == "translate" || forced(2) == translate;
}

std::string SpeechTokens::require_language(std::string_view name) const {
  std::string code = language_code(name);
  if (knows(code)) return code;
  std::vector<std::string> codes;
  codes.reserve(languages.size());
  for (const auto& [known, token] : languages) codes.push_back(known);
  throw Error(
      Code::invalid_argument,
      {.cause = cat("the model does not know the language ", quote(name)),
       .remedy =
           codes.empty()
               ? "it knows only English; for others, choose a multilingual model such as openai/whisper-base"
               : cat("choose auto, or one of ", join(codes))});
}

std::vector<Token> encode_as_words(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<Token> tokens;
  while (!text.empty()) {
    const size_t marker = text.find("<|");
    const std::string_view piece = text.substr(0, marker == std::string_view::npos ? marker : marker + 1);
    const std::vector<Token> more = tokenizer.encode(piece, Framing::as_written);
    tokens.insert(tokens.end(), more.begin(), more.end());
    text.remove_prefix(piece.size());
  }
  return tokens;
}

}  // namespace sixfold
