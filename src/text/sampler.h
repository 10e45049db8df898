#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "text/generation_options.h"

namespace sixfold {

// The first of the largest logits.
Token likeliest_token(std::span<const float> logits);

// Picks the tokens of one answer. It allocates only when it is made.
class Sampler {
 public:
  struct Candidate {
    Token token;
    float logit;
    double weight;  // Its probability, up to a factor that all share.
  };

  // `vocabulary` is the number of logits. The banned tokens are never picked.
  Sampler(const Sampling& sampling, uint64_t seed, int64_t vocabulary, std::span<const Token> prompt,
          const std::vector<Token>& banned = {});

  int64_t vocabulary() const { return vocabulary_; }

  // Picks from finite logits, which it changes, and counts the token as part of the answer.
  Token pick(std::span<float> logits);

  // The tokens that pick() would draw from. It changes the logits too. Valid until the next call.
  std::span<const Candidate> candidates(std::span<float> logits);
  void accept(Token token);  // Counts a token as part of the answer.

  // A sampler with the same settings. Once it has caught up with this one, it picks what this one would.
  Sampler twin() const;
  void catch_up_with(const Sampler& twin);

 private:
  void see(Token token);
  void penalise(std::span<float> logits) const;
  void keep_top_k(std::span<const float> logits);
  void weigh();
  void keep_top_p();
  double total_weight() const;

  Sampling sampling_;
  int64_t vocabulary_;
  std::mt19937_64 random_;  // The standard fixes its output, unlike that of the distributions.
  std::vector<std::pair<Token, Token>> banned_;  // Runs, as a head's padding is one long one.
  std::vector<Token> seen_;                      // Each token of the prompt or answer, once.
  std::vector<int32_t> counts_;                  // In the answer, by token; -1 if it is not in seen_.
  std::vector<Candidate> candidates_;
};

}  // namespace sixfold
