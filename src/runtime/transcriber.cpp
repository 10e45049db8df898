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
    reader_.keep_to(segment.language);
    listener.take(segment);
  }
}

Transcriber::Outcome Transcriber::read(const Loudness& loudness, int64_t size, const Listener& listener) {
  constexpr double shortest_to_halve = 4;
  for (;; size = loudness.quietest(size / 3, size / 3 * 2)) {
    const Reading reading =
        reader_.read(std::span(pending_).first(size), loudness.is_steady(0, size), tick_for(listener));
    Outcome outcome = interpret(reading, loudness, size);
    if (reading.ending == Reading::Ending::complete || outcome.used < size ||
        size < samples_in(shortest_to_halve))
      return outcome;
  }
}

// Where the next window should start, if that is before this one's end.
int64_t Transcriber::resume_at(const Reading& reading, std::span<const TimedWords> parts,
                               const Loudness& loudness, int64_t size) const {
  constexpr double longest_unexplained = 3;
  const bool is_open = !parts.back().end || reading.ending != Reading::Ending::complete;
  const auto closed = parts.first(parts.size() - (parts.back().end ? 0 : 1));
  if (closed.empty()) return size;
  const int64_t reached = closed.back().end.value_or(0) * model_->timestamp_samples(),
                slack = samples_in(timestamp_error);
  if (reached < samples_in(least_progress) || reached + slack >= size) return size;
  // It may also stop early and claim to be done. What is left is then as loud as what it transcribed.
  const bool stopped_early =
      size - reached > samples_in(longest_unexplained) && !loudness.is_steady(reached + slack, size) &&
      loudness.mean_power(reached + slack, size) > loudness.mean_power(0, reached) / 10;
  return is_open || stopped_early ? loudness.quietest(reached - slack, reached + slack) : size;
}

Transcriber::Outcome Transcriber::interpret(const Reading& reading, const Loudness& loudness,
                                            int64_t size) const {
  std::vector<TimedWords> parts = split_into_segments(model_->tokens(), reading.written);
  if (parts.empty()) return {.used = size};
  Outcome outcome{.used = resume_at(reading, parts, loudness, size)};
  if (outcome.used < size && !parts.back().end) parts.pop_back();  // The next window has those words.
  if (const size_t sound = words_before_loop(parts.back().words); sound > 0) parts.back().words.resize(sound);
  const int64_t step = model_->timestamp_samples();
  for (const auto& [words, start, end] : parts)
    outcome.segments.push_back(segment_of(words, std::min(start * step, outcome.used),
                                          std::min(end ? *end * step : size, outcome.used), reading));
  if (reading.ending == Reading::Ending::loop ||
      (reading.ending == Reading::Ending::out_of_room && outcome.used == size))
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
