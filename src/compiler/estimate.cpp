#include "compiler/estimate.h"

#include "compiler/calibrate/calibration.h"
#include "compiler/compile_encoder.h"

namespace sixfold {

Json estimate_model(const CheckpointLocation& checkpoint, const CompileOptions& options,
                    int64_t prompt_tokens, const Observer& observer) {
  constexpr int64_t default_prompt_tokens = 512;
  if (!uses_qnn(options.device))
    throw Error(Code::invalid_argument,
                {.cause = cat("only an NPU has a cost model, not ", name_of(options.device)),
                 .remedy = "choose --target sa8797 or qcs9100, or measure with 'sixfold bench'"});
  const Recipe recipe = recipe_of(options);
  const int64_t context = check_before_calibrating(checkpoint, options, observer);
  const Task task = find_task(checkpoint.folder);
  if (prompt_tokens == 0)
    prompt_tokens =
        std::min(task == Task::transcription ? speech_lead_tokens : default_prompt_tokens, context);
  if (prompt_tokens > context)
    throw Error(Code::context_full,
                {.cause = cat("a prompt of ", prompt_tokens, " tokens does not fit the context of ", context),
                 .remedy = "choose a smaller --prompt or a larger --ctx"});
  ChildJob job{
      .task = ChildJob::Task::estimate, .target = qnn_target(options), .prompt_tokens = prompt_tokens};
  if (encodes_text(task)) return run_child(*open_text_encoder(checkpoint.folder, options), job, observer);
  Json::Array warnings;
  const std::unique_ptr<EncoderSource> tower = open_tower(checkpoint.folder, options, warnings);
  const DecoderSource source(checkpoint.folder, recipe.weights, context,
                             Calibration(checkpoint, recipe, options.load.threads, observer).files());
  Json report = run_child(source, job, observer);
  if (!tower) return report;
  job.prompt_tokens = tower->stage().context;
  const Json own = run_child(*tower, job, observer);
  report.set(tower->stage().name, own["encode"]);
  report.set("buckets", own["buckets"]);
  return report;
}

}  // namespace sixfold
