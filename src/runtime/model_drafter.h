#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/hit_rate.h"
#include "runtime/prefix_cache.h"
#include "runtime/prompt.h"
#include "text/sampler.h"

namespace sixfold {

// Guesses how one answer goes on with a smaller model. That model catches up with the text only when it is
// asked for a draft.
class ModelDrafter {
 public:
  // `cost` is that of one of its calls, in calls of the target. `target` samples the answer, and must outlive
  // this, as must the cache.
  ModelDrafter(PrefixCache& cache, double cost, const Sampler& target);

  // Returns false if `keep_going` stopped it.
  bool read_prompt(const Prompt& prompt, const std::function<bool(const Progress&)>& keep_going);

  // Scores the latest draft against the answer's next token.
  void add(Token token);

  double chance() const { return rate_.chance(); }  // That a token is right, if those before it are.
  double cost() const { return cost_; }             // Of each token.
  // How many tokens its context lets it draft after a text of this length.
  int64_t room_after(int64_t length) const { return is_lost_ ? 0 : cache_.context() - length + 1; }
  // The draft must stay as it is until the answer has missed it or passed it.
  void write(std::span<const Token> text, std::span<Token> draft);

 private:
  PrefixCache& cache_;
  double cost_;
  const Sampler& target_;
  Sampler sampler_;
  std::vector<float> logits_;  // Models with one tokenizer may pad their logits differently.
  bool is_lost_ = false;       // The text holds a token that it has no embedding for.
  HitRate rate_{0.9};
  std::span<const Token> unscored_;
};

}  // namespace sixfold
