#pragma once

// Qualcomm's compiler prints past its log callback and can crash, so it runs in the program sixfold-compiler:
//
//   sixfold-compiler JOB_JSON CHECKPOINT_FOLDER QNN_FOLDER OUTPUT_FOLDER GRAPH MATRICES PLAN
//
// The last three are the CalibratedFiles. For doctor's tiny graph, the output is a file, and there is no
// checkpoint.
//
// Among whatever QNN prints, the child writes lines of the marker and a JSON object with one of the keys
// `progress`, `notice`, `result` and `error`.

#include <string_view>

#include "backends/qnn/device/self_test.h"
#include "compiler/encoder_source.h"

namespace sixfold {

inline constexpr std::string_view child_marker = "@sixfold ";

struct ChildJob {
  enum class Task : uint8_t { compile, compile_and_verify, estimate, check_soc, self_test };
  Task task = Task::compile;
  qnn::Target target;
  int64_t prompt_tokens = 0;  // For an estimate.
  Path output;                // For compiling.
};

// Returns the child's result, and throws its error as our own.
Json run_child(const DecoderSource& source, const ChildJob& job, const Observer& observer);
Json run_child(const EncoderSource& source, const ChildJob& job, const Observer& observer);
Json check_soc_in_child(const qnn::Target& target, const Observer& observer);  // `arch` and `vtcm_mb`.

void compile_in_child(const qnn::SelfTest& test, const Observer& observer);

}  // namespace sixfold
