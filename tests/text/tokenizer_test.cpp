#include "text/tokenizer.h"

#include "base/text_file.h"
#include "text/cases.h"
#include "text/text_files.h"
#include "text/text_stream.h"

namespace sixfold::test {
namespace {

Tokenizer load(const JsonField& files) {
  const TemporaryFolder folder;
  for (const auto& [name, contents] : files.members())
    write_file_atomically(folder / name, contents.value().dump());
  return Tokenizer(folder.path());
}

TEST(Tokenizer, EncodesAndDecodesAsTransformersDoes) {
  for (const JsonField& kind : text_cases("tokenizers")) {
    const Tokenizer tokenizer = load(kind["files"]);
    const Vocabulary vocabulary(tokenizer);
    EXPECT_EQ(tokenizer.end_of_text(), kind["eos"].integer());
    for (const JsonField& one : kind["texts"].items()) {
      const std::string& text = one["text"].string();
      SCOPED_TRACE(cat(kind["name"].string(), ": ", quote(text)));
      EXPECT_EQ(tokenizer.encode(text, Framing::add_special_tokens), tokens_of(one["framed"]));
      EXPECT_EQ(tokenizer.encode(text, Framing::as_written), tokens_of(one["bare"]));
      EXPECT_EQ(vocabulary.decode(tokens_of(one["bare"]), true), one["shown"].string());
      EXPECT_EQ(vocabulary.decode(tokens_of(one["bare"])), one["hidden"].string());
    }
  }
}

TEST(Tokenizer, ReadsFilesHoweverTheyWereSaved) {
  const TemporaryFolder folder;
  std::string wide = "\xFF\xFE";
  for (const char letter : read_text_file(tiny_model("llama") / "tokenizer.json"))
    wide += letter == '\n' ? std::string("\r\0\n\0", 4) : std::string{letter, 0};
  write_file_atomically(folder / "tokenizer.json", wide);
  write_file_atomically(folder / "tokenizer_config.json",
                        "\xEF\xBB\xBF{\r\n\"eos_token\": \"<|im_end|>\"}\r\n");
  const Tokenizer tokenizer(folder.path());
  EXPECT_EQ(tokenizer.encode("a", Framing::add_special_tokens), (std::vector{1, byte_token('a')}));
  EXPECT_EQ(tokenizer.end_of_text(), 3);
}

TEST(Tokenizer, ExplainsBadFilesAndText) {
  const TemporaryFolder folder;
  const auto open = [&] { return Tokenizer(folder.path()); };
  EXPECT_TRUE(fails_with(Code::bad_checkpoint, {"no tokenizer.json", "save_pretrained"}, open));
  // The last makes the crate panic.
  for (const char* json : {"", "{\"model\": ", "{}", R"({"normalizer": {"type": "Precompiled"}})"}) {
    write_file_atomically(folder / "tokenizer.json", json);
    EXPECT_TRUE(fails_with(Code::bad_checkpoint, {"cannot load", "tokenizer.json"}, open)) << json;
  }
  const Tokenizer tokenizer(tiny_model("llama"));
  EXPECT_TRUE(fails_with(Code::bad_input, {"UTF-8", "byte 3"},
                         [&] { tokenizer.encode("caf\xE9", Framing::as_written); }));
}

TEST(Tokenizer, EstimatesOnlyTextsThatAreFarTooLong) {
  const Tokenizer tokenizer(tiny_model("llama"));
  EXPECT_EQ(tokenizer.estimate_if_far_over(100, std::string(1000, 'a')), std::nullopt);
  EXPECT_EQ(tokenizer.estimate_if_far_over(300'000, std::string(300'000, 'a')), std::nullopt);
  // Its end would be refused if it were read.
  EXPECT_EQ(tokenizer.estimate_if_far_over(100, std::string(4'999'999, 'a') + "\xFF"), 5'000'000);
}

TEST(TextStream, GivesWholeCharactersEvenFromNoise) {
  const JsonField kind = text_cases("tokenizers")[0];
  const Vocabulary vocabulary(load(kind["files"]));
  TextStream stream(vocabulary, {});
  std::string text;
  for (const Token token : tokens_of(kind["noise"]["tokens"])) {
    const std::string_view piece = stream.push(token);
    EXPECT_EQ(valid_utf8_length(piece), piece.size());
    text += piece;
  }
  EXPECT_EQ(text += stream.finish(), kind["noise"]["text"].string());
}

TEST(TextStream, KeepsTheFirstSpaceOnlyWhenContinuing) {
  const Tokenizer tokenizer = load(text_cases("tokenizers")[2]["files"]);
  const Vocabulary vocabulary(tokenizer);
  EXPECT_EQ(TextStream(vocabulary, {}).push(*tokenizer.find("▁cat")), "cat");
  EXPECT_EQ(TextStream(vocabulary, {.continues_text = true}).push(*tokenizer.find("▁cat")), " cat");
}

// What each byte of the text releases, with "|" between, then the stop string or the rest in brackets.
std::string stream_bytes(std::string_view text, const std::vector<std::string>& stop) {
  static const Vocabulary vocabulary{Tokenizer(tiny_model("llama"))};
  TextStream stream(vocabulary, {.stop = stop});
  std::vector<std::string> pieces;
  for (const Token token : Tokenizer(tiny_model("llama")).encode(text, Framing::as_written)) {
    pieces.emplace_back(stream.push(token));
    if (stream.stop_string() != nullptr) return cat(join(pieces, "|"), "<", *stream.stop_string(), ">");
  }
  return cat(join(pieces, "|"), "[", stream.finish(), "]");
}

TEST(TextStream, HoldsBackCharactersAndStopStrings) {
  EXPECT_EQ(stream_bytes("a🙂b", {}), "a||||🙂|b[]");
  EXPECT_EQ(stream_bytes("xENDy", {"END"}), "x|||<END>");
  EXPECT_EQ(stream_bytes("xENy", {"END"}), "x|||ENy[]");
  EXPECT_EQ(stream_bytes("xEN", {"END"}), "x||[EN]");
  EXPECT_EQ(stream_bytes("aaab", {"aab"}), "||a|<aab>");
  EXPECT_EQ(stream_bytes("xabc", {"bc", "abc"}), "x|||<abc>");
  EXPECT_EQ(stream_bytes("èé", {"é"}), "|è||<é>");
  EXPECT_EQ(stream_bytes("a<|im_start|>b", {}), "a||b[]");
  EXPECT_EQ(stream_bytes("a<|im_start|>b", {"ab", "<|im_start|>"}), "|a<<|im_start|>>");
}

TEST(TextFiles, KnowsALicenceByItsName) {
  for (const char* name : {"LICENSE", "Licence.txt", "LICENSE-MODEL.md", "NOTICE", "USE_POLICY.md"})
    EXPECT_TRUE(is_licence_file(name)) << name;
  for (const char* name : {"README.md", "license_plates.safetensors", "licenses/MIT"})
    EXPECT_FALSE(is_licence_file(name)) << name;
}

}  // namespace
}  // namespace sixfold::test
