#include "runtime/hearing.h"

#include <algorithm>

#include "base/error.h"

namespace sixfold {

using Kind = Hearing::Heard::Kind;

double Hearing::Moment::seconds_since(const Moment& earlier) const {
  return std::max(seconds - earlier.seconds, std::chrono::duration<double>(clock - earlier.clock).count());
}

Hearing::Hearing(int sample_rate, int64_t pause_ms, bool speech_interrupts)
    : sample_rate_(sample_rate),
      endpointer_(
          sample_rate, pause_ms,
          {[this, speech_interrupts](int64_t start) {
             add({.kind = Kind::start, .seconds = seconds_at(start), .interrupts = speech_interrupts});
           },
           [this](std::vector<float> samples, int64_t end) {
             add({.kind = Kind::speech, .seconds = seconds_at(end), .samples = std::move(samples)});
           }}) {}

Hearing::Moment Hearing::now() const {
  const std::scoped_lock lock(mutex_);
  return {seconds_at(endpointer_.position()), Clock::now()};
}

void Hearing::add(Heard heard) {
  heard.noticed = {seconds_at(endpointer_.position()), Clock::now()};
  waiting_samples_ += std::ssize(heard.samples);
  waiting_.push_back(std::move(heard));
  changed_.notify_all();
}

void Hearing::push(std::span<const float> samples) {
  constexpr double most_seconds = 600;
  const std::scoped_lock lock(mutex_);
  if (seconds_at(waiting_samples_) > most_seconds)
    throw Error(
        Code::bad_input,
        {.cause = cat("over ", most_seconds, " s of speech wait to be answered"),
         .remedy = "let the session respond between pushes; name a recording as a file, not through a pipe"});
  endpointer_.push(samples);
}

void Hearing::finish() {
  const std::scoped_lock lock(mutex_);
  endpointer_.finish();
  add({.kind = Kind::finish});
}

void Hearing::interrupt() {
  const std::scoped_lock lock(mutex_);
  add({.kind = Kind::interruption, .interrupts = true});
  // Responding ends at a finish, and must tell of the answer that was cut before it does.
  for (size_t at = waiting_.size() - 1; at > 0 && waiting_[at - 1].kind == Kind::finish; --at)
    std::swap(waiting_[at], waiting_[at - 1]);
}

std::optional<Hearing::Heard> Hearing::next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return !waiting_.empty(); })) return std::nullopt;
  Heard heard = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_samples_ -= std::ssize(heard.samples);
  return heard;
}

bool Hearing::is_interrupted() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(waiting_, &Heard::interrupts);
}

}  // namespace sixfold
