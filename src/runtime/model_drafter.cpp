#include "runtime/model_drafter.h"

#include <algorithm>

#include "runtime/draft_model.h"

namespace sixfold {
namespace {

template <class Action>
auto blame_draft_model(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw draft_model_error(error);
  }
}

}  // namespace

ModelDrafter::ModelDrafter(PrefixCache& cache, double cost, const Sampler& target)
    : cache_(cache), cost_(cost), target_(target), sampler_(target.twin()), logits_(target.vocabulary()) {}

bool ModelDrafter::read_prompt(const Prompt& prompt, const std::function<bool(const Progress&)>& keep_going) {
  is_lost_ = std::ranges::max(prompt.tokens) >= cache_.vocabulary();
  if (room_after(std::ssize(prompt.tokens) + 1) <= 0) return true;
  const auto rest = std::span(prompt.tokens).subspan(cache_.keep_start_of(prompt.tokens));
  const auto report = [&](int64_t done) {
    return keep_going({"Reading the prompt with the draft model", static_cast<uint64_t>(done), rest.size()});
  };
  return blame_draft_model([&] {
    const bool finished =
        cache_.prefill(rest, [](int64_t, std::span<float>) {}, report, prompt.passing_tokens);
    cache_.hold_place();
    return finished;
  });
}

// While it rests its misses fade, so that it is tried again now and then.
void ModelDrafter::add(Token token) {
  is_lost_ = is_lost_ || token >= cache_.vocabulary();
  if (unscored_.empty()) return rate_.fade();
  const bool hit = unscored_.front() == token;
  rate_.record(hit);
  unscored_ = unscored_.subspan(hit ? 1 : unscored_.size());
}

// It draws the very numbers that the target will, so where the two models agree their picks do too.
void ModelDrafter::write(std::span<const Token> text, std::span<Token> draft) {
  sampler_.catch_up_with(target_);
  Token token = 0;
  const Decoder::TakeLogits pick = [&](int64_t, std::span<float> logits) {
    constexpr float never = -1e30F;
    if (logits.size() < logits_.size()) {
      std::fill(std::ranges::copy(logits, logits_.begin()).out, logits_.end(), never);
      logits = logits_;
    }
    token = sampler_.pick(logits.first(logits_.size()));
  };
  blame_draft_model([&] {
    cache_.extend(text.subspan(cache_.keep_start_of(text)), pick);
    cache_.hold_place();
    draft[0] = token;
    for (size_t i = 1; i < draft.size(); ++i) {
      cache_.extend(draft.subspan(i - 1, 1), pick);
      draft[i] = token;
    }
  });
  unscored_ = draft;
}

}  // namespace sixfold
