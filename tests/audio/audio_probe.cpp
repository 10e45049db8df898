// Shows the tests what becomes of sound. It writes floats to standard output as they come, and then a line of
// JSON to standard error. `resample` and `mel` take floats from standard input.
//
//   audio_probe decode FILE
//   audio_probe decode-bytes FILE
//   audio_probe count FILE                    (writes no floats)
//   audio_probe resample FROM_HZ TO_HZ PIECE  (runs the stream twice through one resampler)
//   audio_probe mel BINS FFT_SIZE HOP FRAMES

#include <algorithm>
#include <chrono>
#include <iostream>

#include "base/json.h"
#include "media/audio_file.h"
#include "media/mel.h"
#include "media/resampler.h"

namespace sixfold {
namespace {

constexpr uint64_t limit_bytes = 1 << 30;

void print(std::span<const float> samples) {
  std::cout.write(reinterpret_cast<const char*>(samples.data()), samples.size_bytes()).flush();
}

std::vector<float> read_floats() {
  const std::string bytes = read_file("/dev/stdin", limit_bytes);
  std::vector<float> floats(bytes.size() / sizeof(float));
  std::copy_n(bytes.data(), floats.size() * sizeof(float), reinterpret_cast<char*>(floats.data()));
  return floats;
}

Json decode(AudioFile file, bool prints = true) {
  int64_t count = 0;
  for (std::span<const float> samples; !(samples = file.read()).empty(); count += std::ssize(samples))
    if (prints) print(samples);
  ensure(file.read().empty(), "samples came after the end");
  Json report = Json::object({{"rate", file.sample_rate()}, {"count", count}});
  if (file.seconds()) report.set("seconds", *file.seconds());
  if (file.warning()) report.set("warning", *file.warning());
  return report;
}

Json resample(Resampler resampler, size_t piece) {
  const std::vector<float> input = read_floats();
  std::vector<float> output;
  int64_t held = 0;
  for (int turn = 0; turn < 2; ++turn) {
    for (size_t at = 0; at < input.size(); at += piece)
      resampler.push(std::span(input).subspan(at, std::min(piece, input.size() - at)), output);
    const int64_t before = std::ssize(output);
    resampler.finish(output);
    held = std::ssize(output) - before;
  }
  print(output);
  return Json::object({{"held", held}});
}

Json compute_mel(const MelSettings& settings) {
  LogMel mel(settings);
  const std::vector<float> input = read_floats();
  std::vector<float> features(settings.frames * settings.bins);
  // An earlier, louder window must leave no trace.
  mel.compute(std::vector<float>(std::min(settings.frames, int64_t{10}) * settings.hop, 100), features);
  const auto start = std::chrono::steady_clock::now();
  mel.compute(input, features);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  print(features);
  return Json::object({{"ms", elapsed.count()}});
}

Json run(std::string_view command, char** words) {
  const auto number = [&](int index) { return std::stoi(words[index]); };
  if (command == "resample") return resample(Resampler(number(0), number(1)), number(2));
  if (command == "mel")
    return compute_mel({.bins = number(0), .fft_size = number(1), .hop = number(2), .frames = number(3)});
  if (command != "decode-bytes") return decode(AudioFile(Path(words[0])), command == "decode");
  const std::string bytes = read_file(words[0], limit_bytes);
  return decode(AudioFile(std::as_bytes(std::span(bytes)), "the upload"));
}

}  // namespace
}  // namespace sixfold

int main(int /*argc*/, char** argv) {
  using namespace sixfold;
  try {
    std::cerr << run(argv[1], argv + 2).dump() << '\n';
  } catch (const Error& error) {
    const int code = static_cast<int>(error.code());
    std::cerr << Json::object({{"code", code}, {"cause", error.cause()}, {"remedy", error.remedy()}}).dump()
              << '\n';
    return 1;
  }
}
