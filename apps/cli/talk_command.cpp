#include <algorithm>
#include <filesystem>

#include "commands.h"
#include "common/console.h"
#include "common/format.h"
#include "common/input_file.h"
#include "common/json.h"
#include "common/os.h"
#include "common/subtitles.h"
#include "playback.h"

namespace cli {
namespace {

// The other two models take only the options that say where to run.
sixfold::ModelOptions placement_of(const sixfold::ModelOptions& all) {
  sixfold::ModelOptions options{
      .device = all.device, .target = all.target, .qnn_dir = all.qnn_dir, .threads = all.threads};
  options.power = all.power;
  options.npu = all.npu;
  return options;
}

bool is_pipe(const std::string& path) {
  std::error_code ignored;
  return path == "-" ? !os::size_if_regular(os::standard_input)
                     : !std::filesystem::is_regular_file(path, ignored);
}

// Shows a conversation as it goes, and keeps its turns for the report.
class Transcript {
 public:
  Transcript(const Arguments& arguments, Console& console) : arguments_(arguments), console_(console) {}

  const Json& turns() const { return turns_; }

  void add(const sixfold::VoiceEvent& event) {
    if (event.type == "speech") start_ = event.seconds;
    if (event.type == "transcript") {
      turns_.push_back({{"start", start_},
                        {"end", event.seconds},
                        {"heard", event.text},
                        {"answer", nullptr},
                        {"answer_seconds", 0},
                        {"interrupted", false},
                        {"delay_ms", nullptr},
                        {"delay", nullptr}});
      if (!event.text.empty()) show("You: " + event.text);
    }
    if (event.type == "speaking") add_delay(event);
    if (event.type != "answer" && event.type != "interrupted") return;
    const bool was_shown = !turns_.back()["answer"].is_null();
    turns_.back().update({{"answer", event.text},
                          {"answer_seconds", event.answer_seconds},
                          {"interrupted", event.type == "interrupted"}});
    if (!was_shown && !event.text.empty()) show("Answer: " + event.text);
    if (event.type == "interrupted")
      console_.note("Interrupted after " + format_fixed(event.answer_seconds, 1) + " s.");
  }

 private:
  void add_delay(const sixfold::VoiceEvent& event) {
    turns_.back().update({{"delay_ms", event.delay_ms},
                          {"delay",
                           {{"pause_ms", event.pause_ms},
                            {"transcribe_ms", event.transcribe_ms},
                            {"generate_ms", event.generate_ms},
                            {"speak_ms", event.speak_ms}}}});
    console_.note("First audio " + format_fixed(event.delay_ms, 0) + " ms after the end of speech: pause " +
                  format_fixed(event.pause_ms, 0) + ", transcribing " + format_fixed(event.transcribe_ms, 0) +
                  ", first sentence " + format_fixed(event.generate_ms, 0) + ", speaking " +
                  format_fixed(event.speak_ms, 0) + ".");
  }

  void show(const std::string& line) {
    arguments_.json || arguments_.output == "-" ? console_.note(plain_line(line))
                                                : console_.print(plain_line(line) + "\n");
  }

  const Arguments& arguments_;
  Console& console_;
  Json turns_ = Json::array();
  double start_ = 0;
};

}  // namespace

void talk(const Arguments& arguments, Console& console) {
  if (arguments.output == "-" && (arguments.json || console.prints_to_terminal()))
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, "the sound cannot go to standard output",
                         arguments.json ? "give -o FILE.wav with --json"
                                        : "give -o FILE.wav, or pipe it into a player such as aplay");
  check_input(arguments.audio, arguments.output);
  WavOutput output(arguments.output, console);
  const sixfold::ModelOptions placement = placement_of(arguments.model_options);
  const sixfold::VoiceModels models{
      load_for("speech-to-text", arguments.transcriber, placement, arguments, console),
      load_for("text-generation", arguments.model, arguments.model_options, arguments, console),
      load_for("text-to-speech", arguments.voice, placement, arguments, console)};
  sixfold::VoiceSessionOptions options = arguments.talk;
  options.system = arguments.system;
  options.transcribe = arguments.transcribe;
  options.generate = arguments.generate;
  options.speak = arguments.speak;
  options.speak.seed = options.generate.seed;

  Playback playback(output, Json::parse(models.text_to_speech.describe()).at("sample_rate"),
                    /*keeps_time=*/arguments.output == "-" && is_pipe(arguments.audio));
  Transcript transcript(arguments, console);
  Console::take_request_to_end_as_interrupt();  // A shell that drops must not lose the conversation.
  sixfold::Callbacks callbacks = console.watch();
  callbacks.on_progress = [](const sixfold_progress& /*progress*/) { return !Console::interrupted(); };
  callbacks.on_sound = [&](const sixfold::Sound& sound) {
    return playback.add(sound.samples), !Console::interrupted();
  };
  callbacks.on_voice_event = [&](const sixfold::VoiceEvent& event) {
    if (event.type == "transcript") playback.start_answer();
    if (event.type == "interrupted") playback.cut_answer(event.answer_seconds);
    transcript.add(event);
    return !Console::interrupted();
  };
  Json report = Json::object();
  std::exception_ptr failure;
  try {
    report = Json::parse(sixfold::talk(models, {arguments.audio}, options, callbacks));
  } catch (const sixfold::Error& error) {
    // What was said is still wanted, and Ctrl-C is how a live conversation ends.
    const auto is_answered = [](const Json& turn) { return !turn["delay"].is_null(); };
    if (error.status() != SIXFOLD_CANCELLED) failure = std::current_exception();
    if (failure ? std::ranges::none_of(transcript.turns(), is_answered) : transcript.turns().empty()) throw;
  }
  playback.finish();
  output.publish();
  if (failure) std::rethrow_exception(failure);
  report["turns"] = transcript.turns();
  if (arguments.json) console.print(json_line(report));
  if (transcript.turns().empty()) console.note("No speech was heard.");
}

}  // namespace cli
