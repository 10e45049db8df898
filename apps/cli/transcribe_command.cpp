#include <filesystem>

#include "commands.h"
#include "console.h"
#include "format.h"
#include "input_file.h"
#include "json.h"
#include "output_file.h"
#include "subtitles.h"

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

// Before a model is fetched and compiled. A pipe is left alone, as it can be opened only once.
void check_files(const Arguments& arguments) {
  std::error_code ignored;
  if (std::filesystem::is_fifo(arguments.audio, ignored)) return;
  if (InputFile(arguments.audio).is_same_file_as(arguments.output))
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                         arguments.output + " is the recording too, and would be lost",
                         "give -o another name");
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
  check_files(arguments);
  const auto file = arguments.output.empty() ? nullptr : std::make_unique<OutputFile>(arguments.output);
  const auto write = [&](std::string_view text) { file ? file->write(text) : console.print(text); };

  sixfold::ModelOptions options = arguments.model_options;
  options.task = "speech-to-text";
  std::unique_ptr<sixfold::Model> model;
  with_qnn_offer(arguments, console, [&] {
    model = std::make_unique<sixfold::Model>(arguments.model, options, console.watch());
  });
  const Json about = Json::parse(model->describe());
  console.note(format_device(plain(about["device"])) + ". Model: " + plain(about["name"]) + ", " +
               plain(about["quant"]) + ".");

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
  const Json report = Json::parse(model->transcribe({arguments.audio}, arguments.transcribe, callbacks));
  write(format == "json" ? json_line(report) : header);
  if (file) file->publish();
  if (file && arguments.json) console.print(json_line(report));
  console.note(summarise(report));
}

}  // namespace cli
