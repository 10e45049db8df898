#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/prefix_cache.h"
#include "runtime/prompt.h"
#include "runtime/text_model.h"

namespace sixfold {

enum class StopReason : uint8_t { end_of_text, stop_string, token_limit, context_full, cancelled };

std::string_view name_of(StopReason reason);  // As spelled above.

struct Generation {
  std::string text;           // Without the stop string.
  std::vector<Token> tokens;  // All that were picked, the one that ended the text included.
  StopReason stop_reason = StopReason::end_of_text;
  std::string stop_string;  // The one that was met.
  uint64_t seed = 0;        // Gives this answer again.

  int64_t prompt_tokens = 0;
  int64_t reused_tokens = 0;     // Those of the prompt that were already in the cache.
  int64_t dropped_messages = 0;  // Left out by `drop_oldest_turns`; they follow the system messages.
  int64_t decode_steps = 0;      // Calls after the prefill, not counting a draft model's.
  int64_t drafted_tokens = 0;    // Guesses that those calls checked.
  int64_t accepted_tokens = 0;   // Guesses that saved a call.
  int64_t encoded_tiles = 0;     // Of the pictures that were new to the session.
  double prefill_ms = 0;         // From the call to the first token, tokenising and pictures included.
  double decode_ms = 0;          // From there to the end.
};

// Both run on the generating thread, and either may be empty. Returning false cancels.
struct GenerationCallbacks {
  // The next piece of the answer: never empty, and always whole UTF-8 characters.
  std::function<bool(std::string_view text)> on_text;
  // Before each call of the prefill, in tokens.
  std::function<bool(const Progress&)> on_progress;
  std::function<void(std::string_view)> on_notice;
};

// One sequence's cache on a model. Each call takes the whole prompt or chat, and runs only what differs from
// the call before. One thread at a time may use it, except for cancel(). After an error it is still usable.
class TextSession {
 public:
  explicit TextSession(std::shared_ptr<const TextModel> model);

  const TextModel& model() const { return *model_; }

  // A prompt that leaves no room in the context for an answer throws Code::context_full.
  Generation answer(const Chat& chat, const GenerationOptions& options,
                    const GenerationCallbacks& callbacks = {}, const Pictures& pictures = {});
  // Continues a text, with no chat template.
  Generation complete(std::string_view text, const GenerationOptions& options,
                      const GenerationCallbacks& callbacks = {}, const Pictures& pictures = {});
  Generation complete(std::span<const Token> prompt, const GenerationOptions& options,
                      const GenerationCallbacks& callbacks = {});

  // Ends the call in progress, if any, with StopReason::cancelled. Safe in any thread and in a signal
  // handler.
  void cancel() noexcept { cancelled_ = true; }

  void reset();  // Forgets the cache.

 private:
  using MakePrompt = std::function<Prompt(const PictureCache* pictures)>;
  Generation generate(const MakePrompt& make_prompt, const GenerationOptions& options,
                      const GenerationCallbacks& callbacks, const Pictures& pictures = {});
  PictureCache* show(const Pictures& pictures);  // Null if there are none.

  std::shared_ptr<const TextModel> model_;
  std::shared_ptr<Decoder> decoder_;
  std::atomic<bool> cancelled_ = false;
  std::unique_ptr<PictureCache> pictures_;  // Null if the model sees none.
  PrefixCache cache_;
  std::optional<PrefixCache> draft_cache_;
  static_assert(std::atomic<bool>::is_always_lock_free);
};

}  // namespace sixfold
