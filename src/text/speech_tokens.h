#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "text/tokenizer.h"

namespace sixfold {

// The tokens that steer a model of speech, from its tokenizer and generation_config.json. The ids run: words,
// `end`, the other markers, and then a timestamp for each row of the encoder.
struct SpeechTokens {
  // `vocabulary` is the number of the model's logits.
  SpeechTokens(const Path& folder, const Tokenizer& tokenizer, int64_t vocabulary);

  bool is_word(Token token) const { return token < end; }
  bool is_timestamp(Token token) const { return token >= first_timestamp; }

  bool knows(const std::string& code) const {
    return languages.empty() ? code == "en" : languages.contains(code);
  }
  // Throws, listing the choices, unless the model knows this language. Returns its code.
  std::string require_language(std::string_view name) const;

  Token end;
  Token start;
  Token earlier_text;
  Token no_speech;
  Token translate;
  Token transcribe;
  Token no_timestamps;
  Token first_timestamp;
  std::map<std::string, Token> languages;  // By code. None in a model for English alone.

  std::vector<Token> suppressed;
  std::vector<Token> suppressed_first;
  int64_t latest_first_timestamp;  // In steps.
  std::string default_language;    // Of a model that was tuned for one, or empty.
  bool translates_by_default;
};

// A text's tokens, in which the names of markers stay plain text.
std::vector<Token> encode_as_words(const Tokenizer& tokenizer, std::string_view text);

}  // namespace sixfold
