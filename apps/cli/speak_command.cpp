#include "commands.h"
#include "common/console.h"
#include "common/format.h"
#include "common/input_file.h"
#include "common/json.h"
#include "wav_output.h"

namespace cli {
namespace {

std::string choose_output(const Arguments& arguments, const Console& console) {
  const std::string output = arguments.output.empty() ? "-" : arguments.output;
  if (output != "-" || (!arguments.json && !console.prints_to_terminal())) return output;
  throw sixfold::Error(
      SIXFOLD_INVALID_ARGUMENT, "the sound has nowhere to go",
      arguments.json ? "add -o FILE.wav" : "add -o FILE.wav, or pipe it into a player such as aplay");
}

// Null if the text is all on the command line.
std::unique_ptr<InputFile> open_text(const Arguments& arguments) {
  if (!arguments.file && !arguments.texts.empty()) return nullptr;
  if (!arguments.file && input_is_terminal())
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, "there is no text",
                         "give it as an argument, with --file or through a pipe");
  auto file = std::make_unique<InputFile>(arguments.file.value_or("-"));
  file->require_apart_from(arguments.output);
  return file;
}

std::string summarise(const Json& report) {
  return "Spoke " + format_fixed(report.at("seconds"), 1) + " s of audio in " +
         format_fixed(report.at("total_ms").get<double>() / 1000, 2) + " s, the first after " +
         format_fixed(report.at("first_audio_ms"), 0) + " ms. Phonemes: " + plain(report.at("phonemes")) +
         ". Seed: " + plain(report.at("seed")) + ".";
}

}  // namespace

void speak(const Arguments& arguments, Console& console) {
  const std::unique_ptr<InputFile> file = open_text(arguments);
  WavOutput output(choose_output(arguments, console), console);
  const sixfold::Model voice =
      load_for("text-to-speech", arguments.model, arguments.model_options, arguments, console);
  sixfold::Speaker speaker(voice, arguments.speak);

  Json sentences = Json::array();
  uint64_t samples = 0;
  sixfold_progress progress{.activity = "Speaking", .total = file ? file->size() : 0, .in_bytes = true};
  sixfold::Callbacks callbacks = console.watch();
  callbacks.on_sound = [&](const sixfold::Sound& sound) {
    if (samples == 0) output.start(sound.sample_rate);
    if (sound.is_first) progress.done = std::min<uint64_t>(progress.done + sound.text.size(), progress.total);
    if (sound.is_first && arguments.json)
      sentences.push_back({{"start", static_cast<double>(samples) / static_cast<double>(sound.sample_rate)},
                           {"text", sound.text},
                           {"phonemes", sound.phonemes},
                           {"ids", sound.ids},
                           {"durations", sound.durations}});
    samples += sound.samples.size();
    output.write(sound.samples);
    return progress.total > 0 ? callbacks.on_progress(progress) : !Console::interrupted();
  };
  for (const std::string& text : arguments.texts)
    speaker.push(sixfold::decode_text(text, "the text") + " ", callbacks);
  if (file) {
    sixfold::TextStream stream(file->name());
    for (std::string bytes = " "; !bytes.empty();)
      speaker.push(stream.decode(bytes = file->read()), callbacks);
  }
  Json report = Json::parse(speaker.finish(callbacks));
  if (samples == 0)
    throw sixfold::Error(SIXFOLD_BAD_INPUT, "the text has nothing to say",
                         "give some words in the voice's language");
  output.publish();
  report["sentences"] = std::move(sentences);
  if (arguments.json) console.print(json_line(report));
  console.note(summarise(report));
}

}  // namespace cli
