#include <cmath>
#include <numeric>

#include "base/hash.h"
#include "base/json_field.h"
#include "base/process.h"
#include "base/safetensors.h"
#include "base/text_file.h"
#include "support/support.h"

namespace sixfold::test {
namespace {

using namespace std::string_view_literals;

TEST(Half, EveryValueIsWhatIeee754Says) {
  std::vector<Half> all(0x7C00);
  std::iota(all.begin(), all.end(), Half{0});
  std::vector<float> widened(all.size());
  half_to_float(all, widened);
  for (const Half bits : all) {
    const int exponent = bits >> 10, fraction = bits & 1023;
    const double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    ASSERT_EQ(widened[bits], value);
    ASSERT_EQ(half_to_float(static_cast<Half>(bits | 0x8000)), -value);
  }
  for (Half bits = 0; bits < 0x7BFF; ++bits) {
    const float middle = (widened[bits] + widened[bits + 1]) / 2;
    ASSERT_EQ(float_to_half(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(float_to_half(middle), bits + bits % 2);
    ASSERT_EQ(float_to_half(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_EQ(float_to_half(65519.0F), 0x7BFF);
  EXPECT_EQ(float_to_half(-65520.0F), 0xFC00);
  EXPECT_TRUE(std::isnan(half_to_float(float_to_half(NAN))));
}

TEST(Sha256, GivesTheStandardsExample) {
  EXPECT_EQ(sha256_of_text("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Text, ReadsEveryEncoding) {
  for (const std::string_view saved : {"a\xC3\xA9\r\n\xF0\x9F\x98\x80"sv,
                                       "\xEF\xBB\xBF"
                                       "a\xC3\xA9\r\xF0\x9F\x98\x80"sv,
                                       "\xFF\xFE"
                                       "a\0\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"sv,
                                       "\xFE\xFF\0a\0\xE9\0\n\xD8\x3D\xDE\x00"sv,
                                       "\xFF\xFE\0\0"
                                       "a\0\0\0\xE9\0\0\0\n\0\0\0\x00\xF6\x01\0"sv})
    EXPECT_EQ(decode_text(saved, "f"), "a\xC3\xA9\n\xF0\x9F\x98\x80");
  EXPECT_EQ(decode_text("{\0}\0"sv, "f"), "{}");
  EXPECT_EQ(decode_text("\0{\0}"sv, "f"), "{}");
}

TEST(Text, RefusesWhatItCannotRead) {
  EXPECT_TRUE(fails_with(Code::bad_input, {"notes.txt", "line 2"},
                         [] { decode_text("a\ncaf\xE9 noir", "notes.txt"); }));
  for (const std::string_view broken : {"\xC0\x80"sv, "\xED\xA0\x80"sv, "\xE2\x82"sv, "ab\0"sv,
                                        "\xFF\xFE"
                                        "a"sv,
                                        "\xFF\xFE\x00\xDC"sv})
    EXPECT_TRUE(fails_with(Code::bad_input, {}, [&] { decode_text(broken, "f"); }));
}

TEST(Json, KeepsOrderAndTypes) {
  const std::string text = R"({"z":[1,2.5,"a\"\n",null,true],"a":{},"big":9007199254740993})";
  EXPECT_EQ(Json::parse(text, "t").dump(), text);
}

TEST(Json, RefusesBadSyntaxAndDeepNesting) {
  EXPECT_TRUE(fails_with(Code::bad_input, {"x.json", "line 2"}, [] { Json::parse("{\n,}", "x.json"); }));
  EXPECT_TRUE(Json::parse(std::string(64, '[') + std::string(64, ']'), "t").is_array());
  EXPECT_TRUE(
      fails_with(Code::bad_input, {"64 levels"}, [] { Json::parse(std::string(1'000'000, '['), "t"); }));
}

TEST(Json, ZeroBytesMayOnlyPadTheEnd) {
  EXPECT_EQ(Json::parse("[1]\0\0"sv, "t").dump(), "[1]");
  EXPECT_TRUE(fails_with(Code::bad_input, {"zero byte at offset 3"}, [] { Json::parse("[1]\0[2]"sv, "t"); }));
}

TEST(JsonField, NamesThePlaceOfAFault) {
  const JsonField root(Json::parse(R"({"a": {"b": [1, "x"]}, "c": null, "d": 4.0})", "t"), "f.json",
                       Code::bad_bundle, "mend it");
  EXPECT_TRUE(fails_with(Code::bad_bundle, {"f.json: a.b[1]", "whole number"},
                         [&] { root["a"]["b"].integers(0, 9); }));
  EXPECT_TRUE(fails_with(Code::bad_bundle, {"c.e is missing"}, [&] { root["c"]["e"].string(); }));
  EXPECT_TRUE(fails_with(Code::bad_bundle, {"from 0 to 3", "4"}, [&] { root["d"].integer(0, 3); }));
  EXPECT_EQ(root["c"].or_else(root["d"]).integer(), 4);
}

TEST(Files, ANameStaysInsideItsFolder) {
  for (const std::string_view name : {"a", "a/b.c", "..a"}) EXPECT_TRUE(is_safe_relative_path(name)) << name;
  for (const std::string_view name : {""sv, "/a"sv, "../a"sv, "a/../../b"sv, "a\\b"sv, "c:a"sv, "a\0b"sv})
    EXPECT_FALSE(is_safe_relative_path(name)) << name;
}

TEST(Files, AStagedFolderAppearsWholeOrNotAtAll) {
  const TemporaryFolder folder;
  for (const std::string_view contents : {"first", "second"}) {
    StagedFolder staged(folder / "out");
    write_file_atomically(staged.path() / "file", contents);
    staged.publish();
  }
  {
    const StagedFolder dropped(folder / "out");
    write_file_atomically(dropped.path() / "file", "third");
  }
  EXPECT_EQ(read_file(folder / "out/file", 100), "second");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, AnAtomicWriteFollowsALinkAndReplacesOnlyAFile) {
  const TemporaryFolder folder;
  write_file_atomically(folder / "file", "old");
  fs::create_symlink("file", folder / "link");
  write_file_atomically(folder / "link", "new");
  EXPECT_EQ(read_file(folder / "file", 100), "new");
  EXPECT_TRUE(fails_with(Code::io, {"not a regular file"}, [&] { AtomicFile(folder.path()).publish(); }));
  EXPECT_TRUE(fails_with(Code::not_found, {"absent/file:"},
                         [&] { write_file_atomically(folder / "absent/file", ""); }));
}

TEST(Files, AFullDiskAndAHugeFileAreExplained) {
  EXPECT_TRUE(fails_with(Code::io, {"No space", "free some"}, [] { FileWriter("/dev/full").write("x"); }));
  EXPECT_TRUE(fails_with(Code::bad_input, {"limit of 1.0 MB"}, [] { read_file("/dev/zero", 1'000'000); }));
}

TEST(Safetensors, WrittenTensorsAreAlignedAndComeBack) {
  const TemporaryFolder folder;
  const std::vector<float> floats = {1, 2, 3};
  SafetensorsWriter writer(folder / "t", 2);
  writer.add("bytes", DType::i8, {3}, std::as_bytes(std::span("abc"sv)));
  writer.add("floats", DType::f32, {1, 3}, std::as_bytes(std::span(floats)));
  writer.finish();
  const SafetensorsFile file(folder / "t", Code::bad_bundle, "");
  const TensorView tensor = file.find("floats").value();
  EXPECT_EQ(tensor.dims, (Dims{1, 3}));
  EXPECT_EQ(file.offset_of(tensor.bytes) % 64, 0U);
  EXPECT_TRUE(std::ranges::equal(view_as<float>(tensor.bytes), floats));
  EXPECT_FALSE(file.find("absent"));
}

TEST(Process, ReportsLinesExitCodesAndSignals) {
  std::vector<std::string> lines;
  const ProcessResult result = run_process({"sh", "-c", "echo \"$0\"; printf b >&2; exit 3", "$HOME; x"},
                                           [&](std::string_view line) { lines.emplace_back(line); });
  EXPECT_EQ(lines, (std::vector<std::string>{"$HOME; x", "b"}));
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_FALSE(result.was_killed);
  EXPECT_TRUE(run_process({"sh", "-c", "kill -9 $$"}).was_killed);
}

TEST(Process, AnAndroidAppsProgramIsToldWhereTheVendorsLibrariesAre) {
  const StagedFolder folder(fs::temp_directory_path() / "app==");
  const Path program = folder.path() / "libchild.so";
  fs::create_symlink("/bin/sh", program);
  const std::string script = "printf %s \"$LD_LIBRARY_PATH\"";
  EXPECT_TRUE(trim(run_process({program.string(), "-c", script}).output_tail)
                  .ends_with(folder.path().string() + ":/system/lib64:/vendor/lib64"));
  EXPECT_EQ(run_process({"sh", "-c", script}).output_tail.find("/vendor"), std::string::npos);
}

}  // namespace
}  // namespace sixfold::test
