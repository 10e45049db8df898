// compile, inspect, estimate and verify: each shows one report of the library's.

#include "commands.h"
#include "common/console.h"
#include "common/format.h"
#include "common/input_file.h"
#include "common/json.h"
#include "estimate_text.h"
#include "report_text.h"

namespace cli {
namespace {

Json get_report(const Arguments& arguments, Console& console, const std::function<std::string()>& call) {
  std::string report;
  with_qnn_offer(arguments, console, [&] { report = call(); });
  return Json::parse(report);
}

void show(const Json& report, std::string (*for_people)(const Json&), const Arguments& arguments,
          Console& console) {
  console.print(arguments.json ? json_line(report) : for_people(report));
}

void require_target(const sixfold::ModelOptions& options, const std::string& choices) {
  if (options.target.empty() && (options.device.empty() || options.device == "auto"))
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, "--target is required", "name " + choices);
}

}  // namespace

void compile(const Arguments& arguments, Console& console) {
  const Json report = get_report(arguments, console, [&] {
    return sixfold::compile(arguments.model, arguments.output, arguments.model_options, arguments.compile,
                            console.watch());
  });
  show(report, describe_bundles, arguments, console);
}

void inspect(const Arguments& arguments, Console& console) {
  show(Json::parse(sixfold::inspect(arguments.model, console.watch())), describe_bundles, arguments, console);
}

void estimate(const Arguments& arguments, Console& console) {
  require_target(arguments.model_options, "a SoC; Qualcomm's cost model knows sa8797 and qcs9100");
  const Json report = get_report(arguments, console, [&] {
    return sixfold::estimate(arguments.model, arguments.model_options, arguments.estimate, console.watch());
  });
  show(report, describe_estimate, arguments, console);
}

void verify(const Arguments& arguments, Console& console) {
  sixfold::VerifyOptions options = arguments.verify;
  if (!arguments.file && options.image_file.empty() && options.audio_file.empty())
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, "--text is required",
                         "name a file of text to run, a picture with --image, or a recording with --audio");
  for (const std::string& input : {arguments.file.value_or(""), options.image_file, options.audio_file})
    if (!input.empty() && !options.logits_file.empty())
      check_input(input, options.logits_file, "--save-logits");
  if (arguments.file) options.text = read_input(*arguments.file);
  const Json report = get_report(arguments, console, [&] {
    return sixfold::verify(arguments.model, arguments.model_options, options, console.watch());
  });
  console.note(format_device(plain(report.at("device"))));
  show(report, describe_verification, arguments, console);
}

}  // namespace cli
