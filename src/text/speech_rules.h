#pragma once

// What a model of speech may write for one window, and what that means. With timestamps it writes segments,
// each a timestamp, words and a timestamp. Opening another and leaving it says that more is to come.

#include <span>
#include <vector>

#include "text/speech_tokens.h"

namespace sixfold {

// Rules out the tokens that may not follow those written so far.
void apply_speech_rules(const SpeechTokens& tokens, bool with_timestamps, std::span<const Token> written,
                        std::span<float> logits);

double log_probability(std::span<const float> logits, Token token);

// If the words end in a loop, how many of them come before its second turn. Otherwise 0.
size_t words_before_loop(std::span<const Token> words);

struct TimedWords {
  std::vector<Token> words;
  int64_t start = 0;           // In steps of the timestamps.
  std::optional<int64_t> end;  // Nothing for one that was left open, which is then the last.
};
std::vector<TimedWords> split_into_segments(const SpeechTokens& tokens, std::span<const Token> written);

}  // namespace sixfold
