// Speculation on tiny models of each family, against the same models decoding one token a step.

#include "base/text_file.h"
#include "compiler/compile.h"
#include "runtime/model_drafter.h"
#include "runtime/text_session.h"
#include "text/allocations.h"
#include "text/cases.h"

namespace sixfold::test {
namespace {

constexpr int64_t context = 160;

struct Pairing {
  std::string target;
  std::string draft;  // Empty for lookup alone.
  Device device;
  std::optional<NumberType> activations = std::nullopt;
};

void PrintTo(const Pairing& given, std::ostream* out) {
  *out << given.target << "_" << (given.draft.empty() ? "lookup" : given.draft) << "_"
       << name_of(given.device) << (given.activations ? "_int16" : "");
}

std::shared_ptr<TextModel> load(const Pairing& pairing, std::string_view generation_config = "{}") {
  const TemporaryFolder folder;
  const ScopedVariable home("SIXFOLD_HOME", folder / "home");
  const auto compile = [&](const Path& checkpoint, const std::string& name) {
    compile_bundle(
        {checkpoint, name},
        {.device = pairing.device, .numbers = {.activations = pairing.activations}, .context = context},
        folder / name, {});
    return Bundle(folder / name);
  };
  fs::copy(tiny_model(pairing.target), folder / "model");
  write_file_atomically(folder / "model/generation_config.json", generation_config);
  const RunOptions options = {.load = {.threads = 1}};
  const Bundle bundle = compile(folder / "model", "target");
  auto model = TextModel::load(bundle, options, {});
  if (!pairing.draft.empty())
    model->set_draft(
        DraftModel::load(compile(tiny_model(pairing.draft), "draft"), options, bundle, model->decoder(), {}));
  return model;
}

GenerationOptions plain(GenerationOptions options) {
  options.speculate = false;
  return options;
}

std::vector<Token> joined(std::vector<Token> start, std::span<const Token> rest) {
  start.insert(start.end(), rest.begin(), rest.end());
  return start;
}

class Speculating : public testing::TestWithParam<Pairing> {
 protected:
  // Checks an answer, and that the session then holds the prompt and all of the answer but its last token.
  Generation check(const GenerationOptions& options, const std::function<GenerationCallbacks()>& callbacks) {
    const Generation expected = TextSession(model_).complete(prompt_, plain(options), callbacks());
    Generation result = session_.complete(prompt_, options, callbacks());
    EXPECT_EQ(std::tie(result.tokens, result.text, result.stop_reason),
              std::tie(expected.tokens, expected.text, expected.stop_reason));
    EXPECT_EQ(expected.drafted_tokens, 0);
    EXPECT_EQ(result.decode_steps + result.accepted_tokens, expected.decode_steps);
    accepted_ += result.accepted_tokens;
    rejected_ += result.drafted_tokens - result.accepted_tokens;

    std::vector<Token> longer = joined(prompt_, result.tokens);
    if (std::ssize(longer) + 2 >= context) return result;
    const int64_t held = std::ssize(longer) - 1;
    longer.push_back(9);
    const GenerationOptions two = {.max_tokens = 2, .ignore_end_of_text = true};
    const Generation next = session_.complete(longer, two);
    EXPECT_EQ(next.reused_tokens, held);
    EXPECT_EQ(next.tokens, TextSession(model_).complete(longer, two).tokens);
    return result;
  }
  Generation check(const GenerationOptions& options) {
    return check(options, [] { return GenerationCallbacks(); });
  }

  std::shared_ptr<const TextModel> model_ = load(GetParam());
  TextSession session_{model_};
  std::vector<Token> prompt_ = model_->tokenizer().encode("one two one two one", Framing::add_special_tokens);
  int64_t accepted_ = 0;
  int64_t rejected_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Pairings, Speculating,
                         testing::Values(Pairing{"llama", "", Device::cpu}, Pairing{"lfm2", "", Device::cpu},
                                         Pairing{"lfm2", "", Device::reference},
                                         Pairing{"llama", "lfm2", Device::cpu},
                                         Pairing{"lfm2", "llama", Device::cpu},
                                         Pairing{"llama", "llama", Device::cpu},
                                         Pairing{"lfm2", "lfm2", Device::cpu}),
                         testing::PrintToStringParamName());

// Random models seldom repeat themselves. A reward for doing so gives lookup both hits and misses.
const GenerationOptions repeating = {.presence_penalty = -6, .ignore_end_of_text = true};

TEST_P(Speculating, GivesTheSameTokensUpToTheEndOfTheContext) {
  EXPECT_EQ(name_of(check(repeating).stop_reason), "context_full");
  check({.repetition_penalty = 1.3, .frequency_penalty = 0.2, .ignore_end_of_text = true});
  for (uint64_t seed = 0; seed < 3; ++seed)
    check({.max_tokens = 70,
           .temperature = 0.5,
           .top_p = 0.9,
           .presence_penalty = -8,
           .frequency_penalty = 0.05,
           .seed = seed,
           .ignore_end_of_text = true});
  EXPECT_GT(accepted_, 20);
  EXPECT_TRUE(rejected_ > 0 || GetParam().draft == GetParam().target);  // A twin never misses.
}

TEST_P(Speculating, StopsAtAnyTokenOfADraft) {
  const std::string whole = check(repeating).text;
  accepted_ = 0;
  for (int count = 1; count < 48; count += count < 4 ? 1 : 5) {
    SCOPED_TRACE(count);
    GenerationOptions options = repeating;
    options.max_tokens = count;
    EXPECT_EQ(name_of(check(options).stop_reason), "token_limit");

    options = repeating;
    options.stop = {whole.substr(0, valid_utf8_length(whole.substr(0, count + 3)))};
    EXPECT_EQ(name_of(check(options).stop_reason), "stop_string");

    const auto refusing = [&] {
      return GenerationCallbacks{.on_text = [left = count](std::string_view) mutable { return --left > 0; }};
    };
    EXPECT_EQ(name_of(check(repeating, refusing).stop_reason), "cancelled");
  }
  EXPECT_GT(accepted_, 20);
}

TEST_P(Speculating, DropsTheRestOfAStepWhenItIsCancelled) {
  const std::vector<Token> whole = joined(prompt_, check(repeating).tokens);
  for (int count = 20; count < 26; ++count) {
    int pieces = 0;
    const auto cancel = [&](std::string_view) {
      if (++pieces == count) session_.cancel();
      return true;
    };
    const Generation cut = session_.complete(prompt_, repeating, {.on_text = cancel});
    EXPECT_EQ(pieces, count);
    EXPECT_EQ(session_.complete(std::span(whole).first(context - 1), {.max_tokens = 0}).reused_tokens,
              cut.prompt_tokens + std::ssize(cut.tokens) - 1);
  }
}

TEST_P(Speculating, FollowsAChatThatIsEditedAndReset) {
  GenerationOptions options = repeating;
  options.max_tokens = 24;
  for (int turn = 0; turn < 9; ++turn) {
    prompt_ = joined(prompt_, check(options).tokens);
    prompt_.resize(turn % 3 == 0 ? prompt_.size() : turn % 3 == 1 ? prompt_.size() - 5 : 12 + turn);
    prompt_.push_back(50 + turn);
    if (turn == 6) session_.reset();
  }
  EXPECT_GT(accepted_, 0);
}

TEST_P(Speculating, LetsAnotherSessionStepBeforeItCommits) {
  TextSession other(model_);
  const auto interrupting = [&] {
    return GenerationCallbacks{.on_text = [&](std::string_view text) {
      return !other.complete(text, {.max_tokens = 1}).tokens.empty();
    }};
  };
  EXPECT_EQ(check(repeating, interrupting).tokens,
            TextSession(model_).complete(prompt_, plain(repeating)).tokens);
  EXPECT_GT(accepted_, 0);
}

// The simulation has static graphs, as an NPU does. It is too slow for every test above.
class SpeculatingOnStaticGraphs : public Speculating {};
INSTANTIATE_TEST_SUITE_P(Pairings, SpeculatingOnStaticGraphs,
                         testing::Values(Pairing{"lfm2", "", Device::reference, NumberType::int16}),
                         testing::PrintToStringParamName());

TEST_P(SpeculatingOnStaticGraphs, CommitsPartOfAStep) {
  check(repeating);
  for (const int count : {23, 41, 70})
    check({.max_tokens = count,
           .temperature = 0.5,
           .presence_penalty = -8,
           .frequency_penalty = 0.05,
           .seed = count,
           .ignore_end_of_text = true});
  EXPECT_GT(accepted_, 20);
  EXPECT_GT(rejected_, 0);
}

class SpeculatingOnCpu : public Speculating {};
INSTANTIATE_TEST_SUITE_P(Pairings, SpeculatingOnCpu,
                         testing::Values(Pairing{"llama", "", Device::cpu},
                                         Pairing{"lfm2", "lfm2", Device::cpu}),
                         testing::PrintToStringParamName());

TEST_P(SpeculatingOnCpu, AllocatesNothingForEachToken) {
  int64_t first = 0, last = 0;
  const auto note = [&](std::string_view) {
    last = allocations_so_far();
    if (first == 0) first = last;
    return true;
  };
  const Generation result = session_.complete(
      prompt_, {.temperature = 0.5, .presence_penalty = -8, .seed = 1, .ignore_end_of_text = true},
      {.on_text = note});
  EXPECT_GT(result.accepted_tokens, 10);
  EXPECT_GT(first, 0);
  EXPECT_EQ(last, first);
}

TEST(Speculation, EndsAtAnEndTokenInsideADraft) {
  const Pairing twins = {"lfm2", "lfm2", Device::cpu};
  const GenerationOptions varied = {.max_tokens = 9, .repetition_penalty = 50};
  const std::vector<Token> whole = TextSession(load(twins)).complete("Hello", plain(varied)).tokens;
  int64_t cut_drafts = 0;
  for (int end = 1; end < 7; ++end) {
    TextSession session(load(twins, cat(R"({"eos_token_id": )", whole.at(end), "}")));
    const Generation result = session.complete("Hello", varied);
    EXPECT_EQ(name_of(result.stop_reason), "end_of_text");
    EXPECT_EQ(result.tokens, std::vector(whole.begin(), whole.begin() + end + 1));
    cut_drafts += result.drafted_tokens - result.accepted_tokens;
    const auto longer =
        joined(session.model().tokenizer().encode("Hello", Framing::add_special_tokens), whole);
    EXPECT_EQ(session.complete(longer, {.max_tokens = 0}).reused_tokens, result.prompt_tokens + end);
  }
  EXPECT_GT(cut_drafts, 0);
}

// A wrong state in the draft model would change no answer, so its drafts are checked themselves.
TEST(Speculation, ADraftModelGoesBackToWhereTheAnswerLeftItsDraft) {
  for (const char* family : {"llama", "lfm2"}) {
    const auto model = load({family, "", Device::cpu});
    PrefixCache cache(model->decoder());
    const Sampler greedy({.temperature = 0}, 0, model->decoder().vocabulary(), {}, model->banned_tokens());
    ModelDrafter drafter(cache, 0.1, greedy);
    std::vector<Token> text = {1, 40, 50, 60, 70};
    ASSERT_TRUE(drafter.read_prompt({.tokens = text}, [](const Progress&) { return true; }));
    std::array<Token, 4> draft{};
    for (int round = 0; round < 20; ++round) {
      text.push_back(100 + round);
      drafter.write(text, draft);
      const Generation expected =
          TextSession(model).complete(text, plain({.max_tokens = 4, .ignore_end_of_text = true}));
      EXPECT_EQ(std::vector(draft.begin(), draft.end()), expected.tokens) << family << " " << round;
      text = joined(text, std::span(draft).first(round % 5));
      if (round % 7 == 6) text.resize(text.size() - 8);
    }
  }
}

}  // namespace
}  // namespace sixfold::test
