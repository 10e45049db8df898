// What is drafted and when, and what that does to sampling, on a model whose probabilities are known.

#include <cmath>
#include <map>

#include "backend/call_plan.h"
#include "runtime/lookup_drafter.h"
#include "runtime/model_drafter.h"
#include "runtime/text_session.h"
#include "text/cases.h"
#include "text/chain_model.h"

namespace sixfold::test {
namespace {

std::vector<Token> letters(std::string_view text) {
  std::vector<Token> tokens;
  for (const char letter : text) tokens.push_back(byte_token(letter));
  return tokens;
}

// The next `count` letters by lookup, once the answer has been added to the prompt.
std::string look_up(std::string_view prompt, std::string_view answer, size_t count) {
  LookupDrafter lookup(letters(prompt), std::ssize(answer));
  for (const Token token : letters(answer)) lookup.add(token);
  if (lookup.chance(0) == 0) return "";
  std::vector<Token> draft(count);
  lookup.write(draft);
  std::string text;
  for (const Token token : draft) text += static_cast<char>(token - byte_token(0));
  return text;
}

TEST(Lookup, ContinuesTheLongestAndThenTheLatestMatch) {
  EXPECT_EQ(look_up("a", "", 3), "");
  EXPECT_EQ(look_up("abc", "d", 3), "");
  EXPECT_EQ(look_up("abc123 bc456 ", "abc", 3), "123");
  EXPECT_EQ(look_up("c123 c456 ", "c", 3), "456");
  EXPECT_EQ(look_up("-", "xy12 xy", 2), "12");
  EXPECT_EQ(look_up("abcab", "", 7), "cabcabc");
}

TEST(Lookup, ResumesACopyAfterAnEdit) { EXPECT_EQ(look_up("abcdeX 123456789012 ghi:", "abcdeY ", 3), "123"); }

const Chain uneven = {.odds = {{{.2, .7, .1},
                                {.1, .2, .7},
                                {.5, .3, .2},
                                {.3, .3, .4},
                                {.6, .1, .3},
                                {.7, .2, .1},
                                {.2, .6, .2},
                                {.4, .1, .5},
                                {.1, .5, .4}}}};

Chain always(const Chain::Odds& odds, double further_row = 0) {
  Chain chain{.further_row = further_row};
  chain.odds.fill(odds);
  return chain;
}

// Pearson's statistic for answers of one length after "…ab", in standard deviations above its mean. Rare
// answers share a cell.
double misfit(const std::map<std::string, int>& counts, int samples, int length, const Chain& chain) {
  double statistic = 0, rare_expected = 0, rare_seen = 0;
  int cells = 0;
  for (int code = 0; code < std::pow(3, length); ++code) {
    std::string text = "ab";
    double expected = samples;
    for (int place = 0, rest = code; place < length; ++place, rest /= 3) {
      expected *= chain.odds[3 * (text[place] - 'a') + text[place + 1] - 'a'][rest % 3];
      text += static_cast<char>('a' + rest % 3);
    }
    const double seen = counts.contains(text.substr(2)) ? counts.at(text.substr(2)) : 0;
    if (expected < 10) {
      rare_expected += expected;
      rare_seen += seen;
    } else {
      statistic += std::pow(seen - expected, 2) / expected;
      ++cells;
    }
  }
  statistic += std::pow(rare_seen - rare_expected, 2) / rare_expected;
  return (statistic - cells) / std::sqrt(2 * cells);
}

TEST(Drafting, LeavesTheDistributionOfAnswersAsTheModelDefinesIt) {
  constexpr int samples = 20'000, length = 5;
  for (const bool with_model : {false, true}) {
    const auto model = chain_model(uneven);
    if (with_model) model->set_draft({chain_decoder(always({.5, .3, .2})), 0.01});
    TextSession session(model);
    std::map<std::string, int> counts;
    int64_t accepted = 0, drafted = 0;
    for (int seed = 0; seed < samples; ++seed) {
      const Generation result = session.complete(letters("abcabcaabbccbacab"),
                                                 {.max_tokens = length, .temperature = 1, .seed = seed});
      ++counts[result.text];
      accepted += result.accepted_tokens;
      drafted += result.drafted_tokens;
    }
    EXPECT_GT(accepted, samples);
    EXPECT_GT(drafted - accepted, samples);
    EXPECT_LT(std::abs(misfit(counts, samples, length, uneven)), 4) << with_model;
    // The measure is sharp enough to notice one context whose odds are a little off.
    Chain other = uneven;
    other.odds[1] = {.1, .25, .65};
    EXPECT_GT(misfit(counts, samples, length, other), 10);
  }
}

Generation sample_400(const std::shared_ptr<TextModel>& model) {
  return TextSession(model).complete(letters("ab"), {.max_tokens = 400, .temperature = 1, .seed = 1});
}

TEST(Drafting, FillsFreeRowsAndSparesCostlyOnes) {
  const Chain::Odds even = {1. / 3, 1. / 3, 1. / 3}, sure = {1, 1e-30, 1e-30};
  EXPECT_GT(sample_400(chain_model(always(even, 0.001))).accepted_tokens, 80);
  EXPECT_LT(sample_400(chain_model(always(even, 0.6))).drafted_tokens, 40);
  EXPECT_LT(sample_400(chain_model(always(sure, 0.001))).decode_steps, 20);
  EXPECT_LT(sample_400(chain_model(always(sure, 0.25))).decode_steps, 60);
  EXPECT_EQ(sample_400(chain_model(always(sure, 1))).drafted_tokens, 0);
}

TEST(Drafting, RestsADraftModelThatMissesAndKeepsToItsContext) {
  const Chain target = always({.5, .5, 1e-30}, /*further_row=*/0.25);
  const auto with_draft = [&](const Chain& draft, int64_t context) {
    const auto model = chain_model(target);
    model->set_draft({chain_decoder(draft, context), 0.1});
    return sample_400(model);
  };
  const Generation alone = sample_400(chain_model(target));
  // A twin of the target draws the same numbers, and so guesses even coin tosses.
  const Generation twin = with_draft(target, 1024);
  EXPECT_LT(twin.decode_steps, 80);
  const Generation wrong = with_draft(always({1e-30, 1e-30, 1}), 1024);
  EXPECT_LT(wrong.drafted_tokens, alone.drafted_tokens + 60);
  for (const int64_t context : {1, 3, 4, 200}) {
    const Generation cramped = with_draft(target, context);
    EXPECT_EQ(cramped.tokens, alone.tokens);
    EXPECT_GT(cramped.decode_steps, twin.decode_steps);
  }
  EXPECT_EQ(twin.tokens, alone.tokens);
  EXPECT_EQ(wrong.tokens, alone.tokens);
}

TEST(Drafting, GivesARestedDraftModelAnotherChance) {
  const auto decoder = chain_decoder(always({1, 1e-30, 1e-30}));
  PrefixCache cache(*decoder);
  const Sampler greedy({.temperature = 0}, 0, decoder->vocabulary(), {});
  ModelDrafter drafter(cache, 0.1, greedy);
  const double at_first = drafter.chance();
  std::array<Token, 1> draft{};
  for (int miss = 0; miss < 10; ++miss) {
    drafter.write(letters("bb"), draft);
    drafter.add(byte_token('b'));
  }
  EXPECT_LT(drafter.chance(), at_first / 2);
  for (int rest = 0; rest < 150; ++rest) drafter.add(byte_token('b'));
  EXPECT_GT(drafter.chance(), 0.9 * at_first);
}

TEST(Drafting, PaysOnTheNpuForTheWiderGraphAndLittleForItsRows) {
  const std::vector<StaticShape> shapes = {{1, 512, true}, {32, 512, true}, {128, 512, false}};
  EXPECT_EQ(relative_call_cost(shapes, 9, 1), 1);
  EXPECT_GT(relative_call_cost(shapes, 9, 2), 1.05);
  EXPECT_LT(relative_call_cost(shapes, 9, 32), 1.4);
  EXPECT_LT(relative_call_cost(std::span(shapes).subspan(1), 9, 2), 1.01);
}

}  // namespace
}  // namespace sixfold::test
