#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/decoder.h"

namespace sixfold {

// A decoder session that knows which tokens it holds, so that a prompt costs only what is new in it. If
// the device restarts, it runs them again and carries on, once for each prompt. It also runs them again when
// the sequence grows long (Stage::long_after).
class PrefixCache {
 public:
  // Setting `cancelled` stops it while it runs tokens again, with Code::cancelled.
  explicit PrefixCache(Decoder& decoder, const std::atomic<bool>* cancelled = nullptr,
                       const GivenRows* given = nullptr);
  PrefixCache(const PrefixCache&) = delete;
  PrefixCache& operator=(const PrefixCache&) = delete;
  ~PrefixCache();

  int64_t size() const { return session_->position(); }
  int64_t context() const { return decoder_.context(); }
  int64_t vocabulary() const { return decoder_.vocabulary(); }
  int64_t replays() const { return replays_; }  // How many restarts it has survived.

  // Goes back to as long a start of the prompt as it can, short of the last token, whose logits are needed.
  // Returns that length.
  int64_t keep_start_of(std::span<const Token> prompt);
  // Runs the rest of a prompt, marking places to go back to: one of them lies before the last `passing`
  // tokens. Returns false if `keep_going` stopped it.
  bool prefill(std::span<const Token> rest, const Decoder::TakeLogits& take,
               const Decoder::KeepGoing& keep_going, int64_t passing = 0);
  // Runs more tokens, and marks nothing.
  void extend(std::span<const Token> tokens, const Decoder::TakeLogits& take);
  // As the decoder's own.
  void try_rows(std::span<const Token> tokens, const Decoder::CheckLogits& check);
  void keep(int64_t rows) { decoder_.keep(*session_, rows); }
  // Makes this a place to go back to, instead of the last such. Allocates only the first time.
  void hold_place();
  void clear();

 private:
  void run_up_to(int64_t end, const Decoder::TakeLogits& take, const Decoder::KeepGoing& keep_going);
  void run_again(int64_t count);
  template <class Work>
  void surviving_a_restart(const Work& work);
  void append(std::span<const Token> tokens);
  void mark();

  Decoder& decoder_;
  const std::atomic<bool>* cancelled_;
  const GivenRows* given_;
  std::unique_ptr<Session> session_;
  std::vector<Token> tokens_;    // Past size() are those of a run that was cut short, or not kept.
  std::vector<Snapshot> marks_;  // By position. Only a session with window state needs any.
  Snapshot held_;                // At position 0 for none.
  bool may_replay_ = true;
  int64_t replays_ = 0;
};

}  // namespace sixfold
