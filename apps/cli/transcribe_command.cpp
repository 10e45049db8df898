#include "commands.h"
#include "common/console.h"
#include "common/format.h"
#include "common/input_file.h"
#include "common/json.h"
#include "common/subtitles.h"
#include "output_file.h"

namespace cli {
namespace {

std::string choose_format(const Arguments& arguments) {
  if (!arguments.format.empty()) return arguments.format;
  if (arguments.output.empty()) return arguments.json ? "json" : "text";
  if (has_extension(arguments.output, ".txt")) return "text";
  for (std::string format : {"json", "jsonl", "srt", "vtt"})
    if (has_extension(arguments.output, "." + format)) return format;
  throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                       "the name " + arguments.output + " does not say what to write",
                       "end it with .txt, .json, .jsonl, .srt or .vtt, or add --format");
}

std::string format_segment(const std::string& format, const sixfold::Segment& segment, size_t number) {
  if (format == "text") return plain_line(segment.text) + "\n";
  if (format == "srt") return srt_cue(segment, number);
  if (format == "vtt") return vtt_cue(segment);
  if (format == "json") return "";
  return json_line({{"start", segment.start},
                    {"end", segment.end},
                    {"text", segment.text},
                    {"language", segment.language},
                    {"partial", segment.is_partial}});
}

std::string summarise(const Json& report) {
  const double seconds = report.at("seconds"),
               work = (report.at("encode_ms").get<double>() + report.at("decode_ms").get<double>()) / 1000;
  if (report.at("segments").empty())
    return "No speech was heard in " + format_fixed(seconds, 1) + " s of audio.";
  return "Transcribed " + format_fixed(seconds, 1) + " s of audio in " + format_fixed(work, 2) +
         " s. Language: " + plain(report.at("language")) + ".";
}

}  // namespace

void transcribe(const Arguments& arguments, Console& console) {
  const std::string format = choose_format(arguments);
  if (arguments.json && arguments.output.empty() && format != "json")
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                         "--json and --format " + format + " both want standard output",
                         "leave one out, or add -o FILE");
  check_input(arguments.audio, arguments.output);
  const auto file = arguments.output.empty() ? nullptr : std::make_unique<OutputFile>(arguments.output);
  const auto write = [&](std::string_view text) { file ? file->write(text) : console.print(text); };

  const sixfold::Model model =
      load_for("speech-to-text", arguments.model, arguments.model_options, arguments, console);

  sixfold::Callbacks callbacks = console.watch();
  std::string header(format == "vtt" ? vtt_header : ""), guess;
  size_t count = 0;
  // Ctrl-C is how a live recording ends. It stops the recorder too, and the last words are still wanted.
  bool is_live = false;
  callbacks.on_progress = [&, show = callbacks.on_progress](const sixfold_progress& progress) {
    return is_live || show(progress);
  };
  callbacks.on_segment = [&](const sixfold::Segment& segment) {
    is_live |= segment.is_partial;
    if (!segment.is_partial || format == "jsonl") {
      write(std::exchange(header, "") + format_segment(format, segment, ++count));
    } else if (std::exchange(guess, plain_line(segment.text)) != guess && !guess.empty()) {
      console.note("So far: " + guess);
    }
    return true;
  };
  const Json report = Json::parse(model.transcribe({arguments.audio}, arguments.transcribe, callbacks));
  write(format == "json" ? json_line(report) : header);
  if (file) file->publish();
  if (file && arguments.json) console.print(json_line(report));
  console.note(summarise(report));
}

}  // namespace cli
