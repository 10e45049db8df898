// Windows, retries and silence, with a model that writes what a test tells it to.

#include "runtime/transcriber.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "support/support.h"

namespace sixfold::test {
namespace {

// As in tools/speech_checkpoints.py.
constexpr Token end = 260, start = 261, german = 263, french = 264, no_speech = 269, first_time = 271;
constexpr int64_t rows = 300, vocabulary = first_time + rows + 1, context = 48;
constexpr int rate = 16000;

Token time_at(double seconds) { return first_time + static_cast<Token>(std::lround(seconds * 50)); }

// One try at a window: text, with timestamps such as "{1.5}". It ends where the script does.
struct Script {
  std::string text;
  float certainty = 60;  // The logit of each of its tokens, where all others have 0.
  bool hears_no_speech = false;
  Token language = german;
  float language_certainty = 10;

  std::vector<Token> tokens() const {
    std::vector<Token> all;
    for (size_t i = 0; i < text.size(); ++i) {
      all.push_back(text[i] == '{' ? time_at(std::stod(text.substr(i + 1))) : text[i] + 4);
      if (text[i] == '{') i = text.find('}', i);
    }
    return all;
  }
};

class Stateless final : public Session {
  void keep(int64_t /*rows*/) override {}
  std::span<std::byte> windows() override { return {}; }
  int64_t memory_floats() const override { return rows; }
};

// A token's embedding is its id. Each try takes the next script.
class ScriptedDecoder final : public Stage {
 public:
  explicit ScriptedDecoder(std::deque<Script>& scripts) : Stage(test::context), scripts_(scripts) {}

  int max_sessions() const override { return 1; }
  std::unique_ptr<Session> new_session() override { return std::make_unique<Stateless>(); }
  int64_t next_rows(int64_t /*position*/, int64_t remaining, Wanted /*wanted*/) const override {
    return remaining;
  }

 private:
  void run(std::span<const Span> spans, Inputs inputs, Outputs outputs) override {
    std::ranges::fill(outputs[0], 0.0F);
    if (inputs[0].back() == start) {
      ASSERT_FALSE(scripts_.empty()) << "one window too many";
      outputs[0][scripts_.front().language] = scripts_.front().language_certainty;
      outputs[0][no_speech] = scripts_.front().hears_no_speech ? 20 : 0;
      return;
    }
    const int64_t index = spans[0].session->position() + spans[0].rows - speech_lead_tokens;
    if (index == 0) {
      current_ = scripts_.empty() ? Script() : scripts_.front();
      if (!scripts_.empty()) scripts_.pop_front();
    }
    const std::vector<Token> tokens = current_.tokens();
    outputs[0][index < std::ssize(tokens) ? tokens[index] : end] = current_.certainty;
  }

  std::deque<Script>& scripts_;
  Script current_;
};

// Notes how many seconds of each window are not padding.
class MeasuringEncoder final : public EncoderStage {
 public:
  explicit MeasuringEncoder(std::vector<double>& seconds)
      : EncoderStage({1, rows}, rows), seconds_(seconds) {}
  size_t next_count(std::span<const Sequence> /*sequences*/) const override { return 1; }

 private:
  void run(std::span<const Sequence> /*sequences*/, Inputs inputs, std::span<float> /*output*/) override {
    const std::span<const float> features = inputs[0];
    const auto last =
        std::find_if(features.rbegin(), features.rend(), [&](float x) { return x != features.back(); });
    seconds_.push_back(static_cast<double>(features.rend() - last) / 128 / 100);
  }

  std::vector<double>& seconds_;
};

// Noise that swells and fades, with a pause around each of these times.
std::vector<float> babble(double seconds, std::initializer_list<double> pauses = {}) {
  std::vector<float> samples = random_floats(std::lround(seconds * rate), 1, 0.1F);
  for (size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) / rate;
    samples[i] *= static_cast<float>(1.5 + std::sin(4 * time));
    for (const double pause : pauses) samples[i] *= std::fabs(time - pause) < 0.15 ? 0.01F : 1;
  }
  return samples;
}

class Transcribing : public testing::Test {
 protected:
  void transcribe(std::span<const float> samples, std::deque<Script> scripts) {
    const auto table = [](int64_t count) {
      return EmbeddingTable{count, 1,
                            [](Token token, std::span<float> row) { row[0] = static_cast<float>(token); }};
    };
    const JsonField settings(FrameRows::describe({.bins = 128, .frames = 2 * rows}), "", Code::internal, "");
    const FrameRows frames(settings, [&](std::string_view /*name*/) { return table(rows); });
    const TemporaryFolder folder;  // Without the tiny model's settings, which would never let it end.
    fs::copy(Path(SIXFOLD_TINY_WHISPER) / "tokenizer.json", folder.path());
    Transcriber transcriber(
        std::make_shared<SpeechModel>(
            folder.path(), frames,
            std::make_unique<Encoder>(Device::reference, std::make_unique<MeasuringEncoder>(windows_),
                                      frames.ports(1)),
            std::make_unique<Decoder>(Device::reference, std::make_unique<ScriptedDecoder>(scripts),
                                      table(vocabulary))),
        {}, rate);
    const Transcriber::Listener listener{
        [&](const Segment& segment) { segments_.push_back(segment), text_ += segment.text + "|"; },
        {.on_notice = [&](std::string_view notice) { notices_ += notice; }}};
    transcriber.push(samples, listener);
    transcriber.finish(listener);
    unused_ = scripts.size();
    retries_ = transcriber.totals().retries;
  }

  void expect_windows(const std::vector<double>& seconds) const {
    ASSERT_EQ(windows_.size(), seconds.size());
    for (size_t i = 0; i < seconds.size(); ++i) EXPECT_NEAR(windows_[i], seconds[i], 0.06) << "window " << i;
  }

  std::vector<double> windows_;
  std::vector<Segment> segments_;
  std::string text_, notices_;
  size_t unused_ = 0;
  int64_t retries_ = 0;
};

const Script looping = {"{0}no:" + std::string(40, 'o')};

TEST_F(Transcribing, AWindowEndsInAPause) {
  transcribe(babble(8, {2, 5.2}), {{"{0}a{2}{2}b{5}"}, {"{0.2}c{2.8}"}});
  expect_windows({5.2, 2.8});
  EXPECT_EQ(text_, "a|b|c|");
  EXPECT_NEAR(segments_[2].start, 5.4, 0.03);
  EXPECT_EQ(segments_[2].language, "de");
}

TEST_F(Transcribing, ASegmentThatIsLeftOpenIsHeardAgainFromTheNearestPause) {
  transcribe(babble(5, {2.2}), {{"{0}a{2}{2}bro"}, {"{0}broken{2.8}"}});
  expect_windows({5, 2.8});
  EXPECT_EQ(text_, "a|broken|");
}

TEST_F(Transcribing, OpenWordsAreKeptIfNothingFollowsThem) {
  transcribe(babble(3), {{"{0}a{2.9}{2.9}b"}});
  EXPECT_EQ(text_, "a|b|");
  EXPECT_EQ(segments_[1].end, 3);
}

TEST_F(Transcribing, SoundAfterTheLastSegmentIsHeardAgain) {
  transcribe(babble(5.5, {1.6}), {{"{0}a{1.6}"}, {"{0}b{3.9}"}});
  expect_windows({5.5, 3.9});
  EXPECT_EQ(text_, "a|b|");
}

TEST_F(Transcribing, SoIsAQuieterSpeakerButNotTheBackground) {
  std::vector<float> samples = random_floats(rate * 55 / 10, 2, 0.0005F);
  std::ranges::copy(babble(1.6), samples.begin());
  transcribe(samples, {{"{0}a{1.6}"}});
  std::ranges::transform(babble(1), &samples[4 * rate], [](float sample) { return sample / 10; });
  transcribe(samples, {{"{0}b{1.6}"}, {"{0}c{3.4}"}});
  EXPECT_EQ(text_, "a|b|c|");
  EXPECT_NEAR(segments_.at(2).start, 4, 0.2);
}

TEST_F(Transcribing, ASegmentThatEndsInNoPauseIsHeardAgain) {
  transcribe(babble(5.5, {1.5}), {{"{0}a{1.5}{1.5}b c{3.5}{3.5}"}, {"{0}b c d{4}"}});
  expect_windows({5.5, 4});
  EXPECT_EQ(text_, "a|b c d|");
}

TEST_F(Transcribing, OnlyALanguageThatIsSureIsKept) {
  const std::string text = "{0}many more words{5}";
  transcribe(babble(23, {5, 10, 15, 20}), {{.text = "{0}few{5}", .language = french},
                                           {.text = text, .language = french, .language_certainty = 1},
                                           {text},
                                           {.text = text, .language = french},
                                           {.text = "{0}a{3}", .language = french}});
  std::string languages;
  for (const Segment& segment : segments_) languages += segment.language + " ";
  EXPECT_EQ(languages, "fr fr de de de ");
}

TEST_F(Transcribing, SilenceNeverReachesTheModel) {
  std::vector<float> samples(20 * rate, 0.25F);
  std::ranges::copy(babble(2), &samples[14 * rate]);
  transcribe(samples, {{"{0.4}a{2.4}"}});
  EXPECT_EQ(windows_.size(), 1);
  EXPECT_NEAR(segments_.at(0).start, 14, 0.03);
}

TEST_F(Transcribing, HissGivesNoTextHoweverSureTheWords) {
  transcribe(random_floats(3 * rate, 1, 0.01F), {{.text = "{0}you{2}", .hears_no_speech = true}});
  EXPECT_EQ(text_, "");
}

TEST_F(Transcribing, OtherSoundGivesNoTextOnlyIfTheWordsAreDoubtful) {
  transcribe(babble(3), {{.text = "{0}doubt", .certainty = 4.5, .hears_no_speech = true}});
  transcribe(babble(3), {{.text = "{0}sure{3}", .hears_no_speech = true}});
  transcribe(babble(3), {{.text = "{0}speech{3}", .certainty = 7}});
  EXPECT_EQ(text_, "sure|speech|");
}

TEST_F(Transcribing, ALoopIsTriedAgainWithoutEncodingAgain) {
  transcribe(babble(3), {looping, looping, {"{0}no{3}"}});
  expect_windows({3});
  EXPECT_EQ(text_, "no|");
  EXPECT_EQ(retries_, 2);
  EXPECT_EQ(notices_, "");
}

TEST_F(Transcribing, ALoopInEveryTryIsCutAndReported) {
  transcribe(babble(3), std::deque(6, looping));
  EXPECT_EQ(text_, "no:o|");
  EXPECT_EQ(unused_, 0);
  EXPECT_NE(notices_.find("from 0:00 to 0:03 the model repeated itself"), std::string::npos) << notices_;
}

TEST_F(Transcribing, AFewRepeatsAreNoLoop) {
  transcribe(babble(3), {{"{0}no,no,no,no,no,no,no,no{3}"}});
  EXPECT_EQ(text_, "no,no,no,no,no,no,no,no|");
}

TEST_F(Transcribing, AWindowWithTooManyWordsIsHalved) {
  transcribe(babble(5.5, {2.5}),
             {{"{0}abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"}, {"{0}a{2.5}"}, {"{0}b{3}"}});
  expect_windows({5.5, 2.5, 3});
  EXPECT_EQ(text_, "a|b|");
  EXPECT_EQ(notices_, "");
}

}  // namespace
}  // namespace sixfold::test
