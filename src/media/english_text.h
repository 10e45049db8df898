#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "media/punctuation.h"

namespace sixfold {

struct EnglishWord {
  enum class Form : uint8_t {
    plain,
    capitals,  // Written so among words that are not: perhaps an acronym.
    shouted,   // In capitals among others that are: an acronym only if the lexicon lacks it.
    letters,   // To be spelled out.
    weak,      // Without stress, as the "point" of a number.
  };
  std::string spelling;  // a to z, with apostrophes inside.
  Form form = Form::plain;
  bool is_joined = false;  // To the word before, with no space.
  bool has_s = false;      // After capitals: "CPUs", "NASA's".
};

struct EnglishClause {
  std::u32string text;
  std::vector<EnglishWord> words;
  ClauseEnd end;
};

// Appends the words of a phrase of our own.
void add_words(std::vector<EnglishWord>& words, std::string_view phrase);

// Turns numbers, abbreviations and symbols into words. What has none, such as other scripts, goes to
// `unsaid`.
std::vector<EnglishClause> normalise_english(std::u32string_view text, bool is_british,
                                             std::set<std::u32string>& unsaid);

}  // namespace sixfold
