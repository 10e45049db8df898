#include "runtime/transcriber.h"

#include <algorithm>
#include <cmath>

namespace sixfold {
namespace {

constexpr double timestamp_error = 0.4;  // In seconds, as are the next.
constexpr double least_progress = 1;

std::vector<Token> words_in(const SpeechTokens& tokens, std::vector<Token> written) {
  std::erase_if(written, [&](Token token) { return !tokens.is_word(token); });
  return written;
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return cat(whole / 60, whole % 60 < 10 ? ":0" : ":", whole % 60);
}

}  // namespace

Transcriber::Transcriber(std::shared_ptr<const SpeechModel> model, const TranscribeOptions& options,
                         int sample_rate)
    : model_(std::move(model)),
      reader_(model_, options),
      resampler_(sample_rate, model_->mel().sample_rate) {}

int64_t Transcriber::samples_in(double seconds) const {
  return std::llround(seconds * model_->mel().sample_rate);
}

double Transcriber::seconds_at(int64_t sample) const {
  return std::round(1000 * static_cast<double>(done_ + sample) / model_->mel().sample_rate) / 1000;
}

void Transcriber::push(std::span<const float> samples, const Listener& listener) {
  constexpr size_t most_at_once = 1 << 16;
  for (size_t start = 0; start < samples.size(); start += most_at_once) {
    resampler_.push(samples.subspan(start, std::min(most_at_once, samples.size() - start)), pending_);
    while (std::ssize(pending_) > model_->window_samples()) take_window(listener);
  }
}

void Transcriber::finish(const Listener& listener) {
  resampler_.finish(pending_);
  while (!pending_.empty()) take_window(listener);
}

Segment Transcriber::guess(const Listener& listener) {
  const int64_t size = std::min(std::ssize(pending_), model_->window_samples());
  const auto samples = std::span(pending_).first(size);
  const Loudness loudness(samples, model_->mel().sample_rate);
  const Reading reading = loudness.first_sound() < size
                              ? reader_.read(samples, loudness.is_steady(0, size), tick_for(listener))
                              : Reading{.language = reader_.language()};
  return segment_of(words_in(model_->tokens(), reading.written), 0, size, reading);
}

WindowReader::Tick Transcriber::tick_for(const Listener& listener) const {
  const auto done = static_cast<uint64_t>(seconds_at(0)),
             total = static_cast<uint64_t>(std::ceil(listener.total_seconds));
  return [&listener, done, total] {
    listener.observer.progress({"Transcribing, in seconds", done, total > done ? total : 0});
  };
}

// A window ends in a pause, so that no word is cut in two.
void Transcriber::take_window(const Listener& listener) {
  const int64_t window = model_->window_samples(), size = std::min(std::ssize(pending_), window);
  const bool is_last = size == std::ssize(pending_);
  const Loudness loudness(std::span<const float>(pending_.data(), size), model_->mel().sample_rate);
  const int64_t silent = loudness.first_sound();
  Outcome outcome;
  if (silent == size && is_last) {
    outcome.used = size;
  } else if (silent > samples_in(least_progress)) {  // The model's first timestamp could not be so late.
    outcome.used = silent - samples_in(timestamp_error);
    tick_for(listener)();
  } else {
    outcome = read(loudness, is_last ? size : loudness.quietest(window / 4 * 3, window), listener);
  }
  pending_.erase(pending_.begin(), pending_.begin() + outcome.used);
  done_ += outcome.used;
  if (!outcome.notice.empty()) listener.observer.notice(outcome.notice);
  for (const Segment& segment : outcome.segments) {
    if (trim(segment.text).empty()) continue;
    language_tokens_[segment.language] += segment.tokens.size();
    listener.take(segment);
  }
}

std::string Transcriber::language() const {
  if (!reader_.language().empty() || language_tokens_.empty()) return reader_.language();
  return std::ranges::max_element(language_tokens_, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

// A window whose reading cannot be used is halved.
Transcriber::Outcome Transcriber::read(const Loudness& loudness, int64_t size, const Listener& listener) {
  constexpr double shortest_to_halve = 4, sure_of_language = 0.8;
  constexpr size_t tokens_to_be_sure = 12;
  for (;; size = loudness.quietest(size / 3, size / 3 * 2)) {
    const Reading reading =
        reader_.read(std::span(pending_).first(size), loudness.is_steady(0, size), tick_for(listener));
    std::vector<TimedWords> parts = split_into_segments(model_->tokens(), reading.written);
    const std::optional<int64_t> used = keep_sound_part(parts, reading, loudness, size);
    if (!used && size >= samples_in(shortest_to_halve)) continue;
    if (reading.language_probability > sure_of_language && reading.written.size() >= tokens_to_be_sure)
      reader_.keep_to(reading.language);
    return interpret(std::move(parts), reading, loudness, used.value_or(size));
  }
}

// The model's times are rough, so the next window may start within this one only at a segment's end that lies
// in a pause.
std::optional<int64_t> Transcriber::keep_sound_part(std::vector<TimedWords>& parts, const Reading& reading,
                                                    const Loudness& loudness, int64_t size) const {
  constexpr double least_unexplained = 0.6;
  const int64_t step = model_->timestamp_samples(), slack = samples_in(timestamp_error);
  const size_t closed =
      std::ranges::count_if(parts, [](const TimedWords& part) { return part.end.has_value(); });
  const auto end_of = [&](size_t count) { return parts[count - 1].end.value_or(0) * step; };
  if (reading.ending == Reading::Ending::complete) {
    if (closed == 0 || end_of(closed) + slack >= size) return size;
    // It may claim to be done too early.
    const int64_t rest = end_of(closed) + slack;
    if (closed == parts.size() &&
        (loudness.prominent(rest, size) < samples_in(least_unexplained) || loudness.is_steady(rest, size)))
      return size;
  }
  for (size_t count = closed; count > 0 && end_of(count) >= samples_in(least_progress); --count) {
    const int64_t place = loudness.quietest(end_of(count) - slack, end_of(count) + slack);
    if (end_of(count) + slack >= size || !loudness.is_pause(place)) continue;
    parts.resize(count);
    return place;
  }
  return std::nullopt;
}

Transcriber::Outcome Transcriber::interpret(std::vector<TimedWords> parts, const Reading& reading,
                                            const Loudness& loudness, int64_t used) const {
  Outcome outcome{.used = used};
  const int64_t step = model_->timestamp_samples();
  for (TimedWords& part : parts) {
    if (const size_t sound = words_before_loop(part.words); sound > 0) part.words.resize(sound);
    const int64_t end = std::min(part.end ? *part.end * step : used, used);
    int64_t start = std::min(part.start * step, end);
    // The model takes a pause for part of the segment that follows it.
    if (const int64_t rise = loudness.first_rise(start, end); rise - start > samples_in(least_progress))
      start = rise;
    outcome.segments.push_back(segment_of(part.words, start, end, reading));
  }
  if (reading.ending == Reading::Ending::loop ||
      (reading.ending == Reading::Ending::out_of_room && !parts.back().end))
    outcome.notice =
        cat("Warning: from ", clock_time(seconds_at(0)), " to ", clock_time(seconds_at(outcome.used)),
            " the model ",
            reading.ending == Reading::Ending::loop ? "repeated itself in every try" : "ran out of tokens",
            ", so words there may be wrong or missing.");
  return outcome;
}

Segment Transcriber::segment_of(std::vector<Token> words, int64_t start, int64_t end,
                                const Reading& reading) const {
  std::string text = model_->vocabulary().decode(words);
  return {seconds_at(start), seconds_at(end), std::move(text), std::move(words), reading.language};
}

}  // namespace sixfold
