#include "compiler/estimate.h"

#include "compiler/child.h"

namespace sixfold {

Json estimate_decoder(const CheckpointLocation& checkpoint, const CompileOptions& options,
                      int64_t prompt_tokens, const Observer& observer) {
  constexpr int64_t default_prompt_tokens = 512;
  if (!uses_qnn(options.device))
    throw Error(Code::invalid_argument,
                {.cause = cat("only an NPU has a cost model, not ", name_of(options.device)),
                 .remedy = "choose --target sa8797 or qcs9100, or measure with 'sixfold bench'"});
  const DecoderSource source(checkpoint.folder, weight_format(options), options.context);
  if (prompt_tokens == 0) prompt_tokens = std::min(default_prompt_tokens, source.context());
  if (prompt_tokens > source.context())
    throw Error(Code::context_full, {.cause = cat("a prompt of ", prompt_tokens,
                                                  " tokens does not fit the context of ", source.context()),
                                     .remedy = "choose a smaller --prompt or a larger --ctx"});
  return run_child(
      source,
      {.task = ChildJob::Task::estimate, .target = qnn_target(options), .prompt_tokens = prompt_tokens},
      observer);
}

}  // namespace sixfold
