#include "text/speech_rules.h"

#include <algorithm>
#include <cmath>

#include "text/sampler.h"

namespace sixfold {
namespace {

constexpr float ruled_out = -1e9F;  // Finite, as a Sampler needs.

double log_sum_exp(std::span<const float> logits) {
  constexpr float negligible = -20;
  const float largest = logits[likeliest_token(logits)];
  double total = 0;
  for (const float logit : logits)
    if (logit - largest > negligible) total += std::exp(logit - largest);
  return largest + std::log(total);
}

void apply_timestamp_rules(const SpeechTokens& tokens, std::span<const Token> written,
                           std::span<float> logits) {
  const std::span<float> others = logits.first(tokens.first_timestamp), times = logits.subspan(others.size());
  const auto rule_out = [](std::span<float> some) { std::ranges::fill(some, ruled_out); };
  if (written.empty()) {
    rule_out(others);
    rule_out(times.subspan(std::min<size_t>(tokens.latest_first_timestamp + 1, times.size())));
    return;
  }
  const bool after_time = tokens.is_timestamp(written.back());
  if (after_time && (written.size() == 1 || tokens.is_timestamp(written[written.size() - 2])))
    return rule_out(times);  // A segment has just opened.
  if (after_time) rule_out(others.first(tokens.end));
  // A segment lasts a while, and the next may start where it ends.
  const Token latest = *std::find_if(written.rbegin(), written.rend(),
                                     [&](Token token) { return tokens.is_timestamp(token); });
  rule_out(times.first(latest - tokens.first_timestamp + (after_time ? 0 : 1)));
  // Neighbouring times share their probability, so they count as one.
  if (log_sum_exp(times) > others[likeliest_token(others)]) rule_out(others);
}

}  // namespace

void apply_speech_rules(const SpeechTokens& tokens, bool with_timestamps, std::span<const Token> written,
                        std::span<float> logits) {
  for (const Token token : tokens.suppressed) logits[token] = ruled_out;
  if (written.empty())
    for (const Token token : tokens.suppressed_first) logits[token] = ruled_out;
  std::ranges::fill(
      logits.first(with_timestamps ? tokens.first_timestamp : logits.size()).subspan(tokens.end + 1),
      ruled_out);
  if (with_timestamps) apply_timestamp_rules(tokens, written, logits);
}

double log_probability(std::span<const float> logits, Token token) {
  return logits[token] - log_sum_exp(logits);
}

size_t words_before_loop(std::span<const Token> words) {
  constexpr size_t fewest_turns = 4, fewest_words = 32;  // People repeat themselves too.
  for (size_t period = 1; period * fewest_turns <= words.size(); ++period) {
    const auto latest = words.rbegin(), earlier = latest + static_cast<ptrdiff_t>(period);
    const size_t looping = period + (std::mismatch(earlier, words.rend(), latest).first - earlier);
    if (looping >= std::max(period * fewest_turns, fewest_words)) return words.size() - looping + period;
  }
  return 0;
}

std::vector<TimedWords> split_into_segments(const SpeechTokens& tokens, std::span<const Token> written) {
  std::vector<TimedWords> segments;
  for (const Token token : written) {
    const bool opens = segments.empty() || segments.back().end.has_value();
    if (opens) segments.emplace_back();
    TimedWords& segment = segments.back();
    if (!tokens.is_timestamp(token)) {
      segment.words.push_back(token);
    } else if (opens) {
      segment.start = token - tokens.first_timestamp;
    } else {
      segment.end = token - tokens.first_timestamp;
    }
  }
  return segments;
}

}  // namespace sixfold
