#include "runtime/text_session.h"

#include <algorithm>
#include <array>
#include <random>

#include "backends/qnn/api/failure.h"
#include "runtime/speculator.h"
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
    result.tokens.reserve(tokens_left());
    result.text.reserve(8 * tokens_left());
  }

  int64_t tokens_left() const { return std::min(room_, limit_.value_or(room_)) - std::ssize(result_.tokens); }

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

// Decodes the rest of an answer. A step runs the latest token and a draft of those after it. The sampler
// picks from each row just as it would with no draft, and the next row counts only if that pick is the
// draft's. So a draft changes neither which numbers are drawn nor what they pick.
class DecodeLoop {
 public:
  // `speculator` may be null.
  DecodeLoop(PrefixCache& cache, Sampler& sampler, Speculator* speculator, Answer& answer, Generation& result)
      : cache_(cache), sampler_(sampler), speculator_(speculator), answer_(answer), result_(result) {}

  StopReason run(Token first, const std::atomic<bool>& cancelled) {
    const auto add = [&](Token token) {
      if (speculator_ != nullptr) speculator_->add(token);
      const std::optional<StopReason> reason = answer_.add(token);
      return !reason && cancelled ? StopReason::cancelled : reason;
    };
    std::optional<StopReason> reason = add(first);
    while (!reason) {
      const std::span<const Token> picks = step();
      int64_t kept = 0;
      while (!reason && kept < std::ssize(picks)) reason = add(picks[kept++]);
      cache_.keep(kept);
      result_.accepted_tokens += kept - 1;
    }
    return *reason;
  }

 private:
  // The decoder is locked while it picks, so the caller's callbacks come after that.
  std::span<const Token> step() {
    rows_ = speculator_ != nullptr ? speculator_->next_rows(answer_.tokens_left())
                                   : std::span<const Token>(result_.tokens).last(1);
    cache_.try_rows(rows_, [this](int64_t row, std::span<float> logits) {
      picks_[row] = sampler_.pick(logits);
      picked_ = row + 1;
      return picked_ < rows_.size() && picks_[row] == rows_[picked_];
    });
    ++result_.decode_steps;
    result_.drafted_tokens += std::ssize(rows_) - 1;
    return std::span(picks_).first(picked_);
  }

  PrefixCache& cache_;
  Sampler& sampler_;
  Speculator* speculator_;
  Answer& answer_;
  Generation& result_;
  std::span<const Token> rows_;
  std::array<Token, Decoder::most_tried_rows> picks_{};
  size_t picked_ = 0;
};

std::unique_ptr<PictureCache> new_picture_cache(const TextModel& model) {
  if (model.vision() == nullptr) return nullptr;
  return std::make_unique<PictureCache>(*model.vision(), model.picture_token());
}

template <class Result, class Work>
Result unless_cancelled(Result otherwise, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != Code::cancelled) throw;
    return otherwise;
  }
}

}  // namespace

std::string_view name_of(StopReason reason) {
  static constexpr std::array<std::string_view, 5> names = {"end_of_text", "stop_string", "token_limit",
                                                            "context_full", "cancelled"};
  return names.at(static_cast<size_t>(reason));
}

TextSession::TextSession(std::shared_ptr<const TextModel> model)
    : model_(std::move(model)),
      decoder_(model_->least_used_decoder()),
      pictures_(new_picture_cache(*model_)),
      cache_(*decoder_, &cancelled_, pictures_.get()) {
  if (model_->draft().decoder) draft_cache_.emplace(*model_->draft().decoder, &cancelled_);
}

void TextSession::reset() {
  cache_.clear();
  if (draft_cache_) draft_cache_->clear();
}

Generation TextSession::answer(const Chat& chat, const GenerationOptions& options,
                               const GenerationCallbacks& callbacks, const Pictures& pictures) {
  return generate([&](const PictureCache* shown) { return Prompt::from_chat(*model_, chat, options, shown); },
                  options, callbacks, pictures);
}

Generation TextSession::complete(std::string_view text, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks, const Pictures& pictures) {
  return generate([&](const PictureCache* shown) { return Prompt::from_text(*model_, text, shown); }, options,
                  callbacks, pictures);
}

Generation TextSession::complete(std::span<const Token> prompt, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks) {
  return generate([&](const PictureCache* /*shown*/) { return Prompt::from_tokens(*model_, prompt); },
                  options, callbacks);
}

PictureCache* TextSession::show(const Pictures& pictures) {
  if (pictures.files.empty()) return nullptr;
  if (!pictures_)
    throw Error(Code::unsupported,
                {.cause = "the prompt has a picture, and this model, as it was compiled, reads only text",
                 .remedy = "use a model that 'sixfold models' lists for vision, such as "
                           "HuggingFaceTB/SmolVLM-256M-Instruct, without --text-only"});
  pictures_->show(pictures);
  return pictures_.get();
}

Generation TextSession::generate(const MakePrompt& make_prompt, const GenerationOptions& options,
                                 const GenerationCallbacks& callbacks, const Pictures& pictures) {
  cancelled_ = false;
  Stopwatch stopwatch;
  options.validate();
  PictureCache* const shown = show(pictures);
  Prompt prompt = make_prompt(shown);
  const std::vector<Token> rows = shown != nullptr ? shown->claim_rows(prompt.tokens) : prompt.tokens;
  // Sampling and drafting see a picture's own token, which may lie outside the vocabulary.
  for (size_t i = 0; i < rows.size(); ++i)
    if (rows[i] < 0 && prompt.tokens[i] >= decoder_->vocabulary()) prompt.tokens[i] = 0;
  const int64_t replays = cache_.replays();
  Generation result{.seed = options.seed ? *options.seed : std::random_device()(),
                    .prompt_tokens = std::ssize(prompt.tokens),
                    .reused_tokens = cache_.keep_start_of(rows),
                    .dropped_messages = prompt.dropped_messages};
  Answer answer(*model_, prompt, options, callbacks, result);
  Sampler sampler(model_->defaults().sampling_for(options), result.seed, model_->decoder().vocabulary(),
                  prompt.tokens, model_->banned_tokens());
  const bool speculates = options.speculate && answer.tokens_left() > 2;
  std::optional<ModelDrafter> drafter;
  if (speculates && draft_cache_) drafter.emplace(*draft_cache_, model_->draft().cost, sampler);
  std::optional<Speculator> speculator;
  if (speculates)
    speculator.emplace(*decoder_, prompt.tokens, answer.tokens_left(), drafter ? &*drafter : nullptr);

  const auto keep_going = [&](const Progress& progress) {
    return (!callbacks.on_progress || callbacks.on_progress(progress)) && !cancelled_;
  };
  Token first = 0;
  const auto rest = std::span(rows).subspan(result.reused_tokens);
  const bool prefilled = unless_cancelled(false, [&] {
    if (shown != nullptr) result.encoded_tiles = shown->encode({.on_progress = keep_going});
    return cache_.prefill(
               rest, [&](int64_t, std::span<float> logits) { first = sampler.pick(logits); },
               [&](int64_t done) {
                 return keep_going({"Reading the prompt", static_cast<uint64_t>(done), rest.size()});
               },
               prompt.passing_tokens) &&
           (!drafter || drafter->read_prompt(prompt, keep_going));
  });
  result.prefill_ms = stopwatch.lap_ms();

  DecodeLoop loop(cache_, sampler, speculator ? &*speculator : nullptr, answer, result);
  answer.finish(!prefilled ? StopReason::cancelled
                : answer.tokens_left() == 0
                    ? StopReason::token_limit
                    : unless_cancelled(StopReason::cancelled, [&] { return loop.run(first, cancelled_); }));
  result.decode_ms = stopwatch.lap_ms();
  const Observer observer{.on_notice = callbacks.on_notice};
  if (cache_.replays() != replays)
    observer.notice(
        "The NPU restarted. The model was loaded again, and the answer went on from where it was.");
  if (decoder_->device() == Device::npu) qnn::pass_on_warnings(observer);
  return result;
}

}  // namespace sixfold
