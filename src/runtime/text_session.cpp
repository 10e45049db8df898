#include "runtime/text_session.h"

#include <algorithm>
#include <array>
#include <random>

#include "runtime/stopwatch.h"
#include "text/sampler.h"
#include "text/text_stream.h"

namespace sixfold {
namespace {

// Collects an answer token by token, streams it, and knows when it ends.
class Answer {
 public:
  Answer(const TextModel& model, const Prompt& prompt, const GenerationOptions& options,
         const GenerationCallbacks& callbacks, Generation& result)
      : model_(model),
        options_(options),
        callbacks_(callbacks),
        result_(result),
        limit_(options.max_tokens ? options.max_tokens : model.defaults().max_tokens),
        room_(model.context() - std::ssize(prompt.tokens)),
        stream_(model.vocabulary(), {.stop = options.stop.empty() ? model.defaults().stop : options.stop,
                                     .show_special_tokens = options.show_special_tokens,
                                     .continues_text = prompt.is_continued}) {
    const int64_t most = std::min(room_, limit_.value_or(room_));
    result.tokens.reserve(most);
    result.text.reserve(8 * most);
  }

  bool wants_no_tokens() const { return limit_ == 0; }

  // Returns the reason to stop, if there is one.
  std::optional<StopReason> add(Token token) {
    result_.tokens.push_back(token);
    if (model_.ends_text(token) && !options_.ignore_end_of_text) return StopReason::end_of_text;
    emit(stream_.push(token));
    if (stream_.stop_string() != nullptr) return StopReason::stop_string;
    if (refused_) return StopReason::cancelled;
    if (std::ssize(result_.tokens) == limit_) return StopReason::token_limit;
    if (std::ssize(result_.tokens) == room_) return StopReason::context_full;
    return std::nullopt;
  }

  // What was held back is part of the answer after all, unless the caller has left.
  void finish(StopReason reason) {
    if (reason != StopReason::cancelled) emit(stream_.finish());
    const std::string* met = stream_.stop_string();
    if (met != nullptr) result_.stop_string = *met;
    result_.stop_reason = met != nullptr ? StopReason::stop_string : reason;
  }

 private:
  void emit(std::string_view text) {
    result_.text += text;
    if (!text.empty() && callbacks_.on_text && !callbacks_.on_text(text)) refused_ = true;
  }

  const TextModel& model_;
  const GenerationOptions& options_;
  const GenerationCallbacks& callbacks_;
  Generation& result_;
  std::optional<int64_t> limit_;
  int64_t room_;
  TextStream stream_;
  bool refused_ = false;
};

}  // namespace

std::string_view name_of(StopReason reason) {
  static constexpr std::array<std::string_view, 5> names = {"end_of_text", "stop_string", "token_limit",
                                                            "context_full", "cancelled"};
  return names.at(static_cast<size_t>(reason));
}

TextSession::TextSession(std::shared_ptr<const TextModel> model)
    : model_(std::move(model)), cache_(model_->decoder()) {}

Generation TextSession::answer(const Chat& chat, const GenerationOptions& options,
                               const GenerationCallbacks& callbacks) {
  return generate([&] { return Prompt::from_chat(*model_, chat, options); }, options, callbacks);
}

Generation TextSession::complete(std::string_view text, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks) {
  return generate([&] { return Prompt::from_text(*model_, text); }, options, callbacks);
}

Generation TextSession::complete(std::span<const Token> prompt, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks) {
  return generate([&] { return Prompt::from_tokens(*model_, prompt); }, options, callbacks);
}

Generation TextSession::generate(const std::function<Prompt()>& make_prompt, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks) {
  cancelled_ = false;
  Stopwatch stopwatch;
  options.validate();
  const Prompt prompt = make_prompt();
  Generation result{.seed = options.seed ? *options.seed : std::random_device()(),
                    .prompt_tokens = std::ssize(prompt.tokens),
                    .reused_tokens = cache_.keep_start_of(prompt.tokens),
                    .dropped_messages = prompt.dropped_messages};
  Answer answer(*model_, prompt, options, callbacks, result);
  Sampler sampler(model_->defaults().sampling_for(options), result.seed, model_->decoder().vocabulary(),
                  prompt.tokens, model_->banned_tokens());
  // The decoder is locked while this runs, so the caller's callbacks come after it.
  Token token = 0;
  const Decoder::TakeLogits pick = [&](int64_t, std::span<float> logits) { token = sampler.pick(logits); };

  const auto rest = std::span(prompt.tokens).subspan(result.reused_tokens);
  const bool prefilled = cache_.prefill(rest, pick, [&](int64_t done) {
    const Progress progress{"Reading the prompt", static_cast<uint64_t>(done), rest.size()};
    return (!callbacks.on_progress || callbacks.on_progress(progress)) && !cancelled_;
  });
  result.prefill_ms = stopwatch.lap_ms();

  std::optional<StopReason> reason = !prefilled                 ? StopReason::cancelled
                                     : answer.wants_no_tokens() ? StopReason::token_limit
                                                                : answer.add(token);
  while (!reason && !cancelled_) {
    cache_.decode(token, pick);
    ++result.decode_steps;
    reason = answer.add(token);
  }
  answer.finish(reason.value_or(StopReason::cancelled));
  result.decode_ms = stopwatch.lap_ms();
  return result;
}

}  // namespace sixfold
