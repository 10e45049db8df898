#include "runtime/prefix_cache.h"

#include <algorithm>
#include <optional>

namespace sixfold {
namespace {

// As many as fit the bytes, which a ring or a recurrent state soon fills.
size_t mark_limit(const Snapshot& mark) {
  constexpr size_t fewest = 3, most = 16, bytes = 128'000'000;
  return std::clamp(bytes / mark.windows.size(), fewest, most);
}

// This keeps the marks spread over the whole sequence. The first and the latest stay.
void drop_densest_mark(std::vector<Snapshot>& marks) {
  const auto gap_without = [](auto mark) { return (mark + 1)->position - (mark - 1)->position; };
  auto densest = marks.begin() + 1;
  for (auto mark = densest; mark + 1 != marks.end(); ++mark)
    if (gap_without(mark) < gap_without(densest)) densest = mark;
  marks.erase(densest);
}

}  // namespace

template <class Work>
void PrefixCache::surviving_a_restart(const Work& work) {
  const auto give_up = [](const DeviceRestarted& restart) {
    return Error(Code::device,
                 {.cause = cat("the NPU restarted twice during one answer: ", restart.cause()),
                  .remedy = "close other programs that use the NPU, and choose a smaller --ctx or "
                            "--power balanced; if it goes on, send us what 'sixfold doctor' prints"});
  };
  const int64_t start = size();
  std::optional<DeviceRestarted> lost;
  try {
    if (session_->is_long() != decoder_.is_long(std::ssize(tokens_))) run_again(start);
    work();
    return;
  } catch (const DeviceRestarted& restart) {
    lost = restart;
  }
  const int64_t held = std::max(start, size());
  clear();  // The marks too: the latest may have been taken from memory that the restart had spoilt.
  if (!std::exchange(may_replay_, false)) throw give_up(*lost);
  try {
    run_again(held);
    work();
  } catch (const DeviceRestarted& restart) {
    clear();
    throw give_up(restart);
  }
  ++replays_;
}

PrefixCache::PrefixCache(Decoder& decoder, const std::atomic<bool>* cancelled, const GivenRows* given)
    : decoder_(decoder), cancelled_(cancelled), given_(given), session_(decoder.new_session()) {
  tokens_.reserve(decoder.context());
}

PrefixCache::~PrefixCache() {
  const auto turn = decoder_.take_turn();
  session_.reset();
}

int64_t PrefixCache::keep_start_of(std::span<const Token> prompt) {
  may_replay_ = true;
  if (session_->is_long() != decoder_.is_long(std::ssize(prompt))) clear();
  tokens_.resize(size());
  const int64_t shared =
      std::ranges::mismatch(tokens_, prompt.first(prompt.size() - 1)).in1 - tokens_.begin();
  while (!marks_.empty() && marks_.back().position > shared) marks_.pop_back();
  if (held_.position > shared) held_.position = 0;
  const Snapshot& latest = !marks_.empty() && marks_.back().position > held_.position ? marks_.back() : held_;
  const auto turn = decoder_.take_turn();
  if (session_->can_rewind_to(shared)) {
    session_->rewind_to(shared);
  } else if (latest.position == 0) {
    session_->rewind_to(0);
  } else {
    session_->restore(latest);
  }
  return size();
}

bool PrefixCache::prefill(std::span<const Token> rest, const Decoder::TakeLogits& take,
                          const Decoder::KeepGoing& keep_going, int64_t passing) {
  append(rest);
  const int64_t start = size(), total = std::ssize(tokens_);
  // Other marks fall between the calls that the prefill makes anyway: on the NPU one more costs a whole step.
  const auto reach = [&](int64_t end) {
    run_up_to(end, take, [&](int64_t /*done*/) {
      mark();
      return keep_going(size() - start);
    });
    mark();
    return size() == end;
  };
  if (passing > 0 && total - passing > start && session_->needs_snapshots() && !reach(total - passing))
    return false;
  return reach(total);
}

void PrefixCache::extend(std::span<const Token> tokens, const Decoder::TakeLogits& take) {
  append(tokens);
  run_up_to(std::ssize(tokens_), take, {});
}

void PrefixCache::try_rows(std::span<const Token> tokens, const Decoder::CheckLogits& check) {
  append(tokens);
  surviving_a_restart([&] { decoder_.try_rows(*session_, tokens, check); });
}

void PrefixCache::hold_place() {
  const auto turn = decoder_.take_turn();
  if (size() > 1 && session_->can_rewind_to(size() - 1)) return;  // Even a ring can take a draft back.
  session_->snapshot_into(held_);
}

void PrefixCache::clear() {
  marks_.clear();
  held_.position = 0;
  const auto turn = decoder_.take_turn();
  session_->rewind_to(0);
}

void PrefixCache::run_up_to(int64_t end, const Decoder::TakeLogits& take,
                            const Decoder::KeepGoing& keep_going) {
  const Wanted wanted = end == std::ssize(tokens_) ? Wanted::last : Wanted::none;
  surviving_a_restart([&] {
    decoder_.run(*session_, std::span(tokens_).first(end).subspan(size()), wanted, take, keep_going, given_);
  });
}

void PrefixCache::run_again(int64_t count) {
  clear();
  if (decoder_.is_long(std::ssize(tokens_))) session_->start_long();
  const auto keep_going = [&](int64_t /*done*/) { return cancelled_ == nullptr || !*cancelled_; };
  if (decoder_.run(*session_, std::span(tokens_).first(count), Wanted::none, {}, keep_going, given_) < count)
    throw Error(Code::cancelled, {.cause = "the answer was cancelled", .remedy = "ask again to carry on"});
}

void PrefixCache::append(std::span<const Token> tokens) {
  tokens_.resize(size());
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
}

void PrefixCache::mark() {
  if (size() == 0 || (!marks_.empty() && marks_.back().position == size())) return;
  const auto turn = decoder_.take_turn();
  Snapshot snapshot = session_->snapshot();
  if (snapshot.windows.empty()) return;
  if (marks_.size() >= mark_limit(snapshot)) drop_densest_mark(marks_);
  marks_.push_back(std::move(snapshot));
}

}  // namespace sixfold
