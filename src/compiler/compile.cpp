#include "compiler/compile.h"

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "checkpoint/checkpoint.h"
#include "models/registry.h"

namespace sixfold {
namespace {

WeightFormat weight_format(const CompileOptions& options) {
  return options.quant.value_or(options.device == Device::reference ? WeightFormat::f32 : WeightFormat::w8);
}

CompiledStage compile_stage(const StageSource& source, const CompileOptions& options, const Path& folder,
                            const Observer& observer) {
  switch (options.device) {
    case Device::cpu: return cpu::compile(source, folder, observer);
    case Device::reference: return reference::compile(source, folder, observer);
    default: fail_internal("this device has no back end yet");
  }
}

}  // namespace

std::string describe_options(const CompileOptions& options) {
  return cat(SIXFOLD_VERSION, " ", name_of(options.device), " ", name_of(weight_format(options)), " ",
             options.context);
}

void compile_bundle(const CheckpointLocation& location, const CompileOptions& options, const Path& output,
                    const Observer& observer) {
  const Checkpoint checkpoint(location.folder);
  const DecoderModel model = describe_decoder(checkpoint.config(), checkpoint);
  const Weights weights(checkpoint, weight_format(options));
  const int64_t context =
      options.context > 0 ? options.context : std::min(default_context, model.context_limit);
  StagedFolder folder(output);
  const CompiledStage stage =
      compile_stage({"decoder", model.graph, weights, context}, options, folder.path(), observer);
  SafetensorsWriter table(folder.path() / "embeddings.safetensors", tensors_per_matrix);
  store_matrix(table, "embeddings", weights.matrix(model.embeddings).view());
  table.finish();
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "generation_config.json", "config.json",
                           "special_tokens_map.json", "chat_template.jinja", "chat_template.json"})
    if (fs::exists(location.folder / name)) fs::copy_file(location.folder / name, folder.path() / name);
  write_manifest(folder.path(),
                 Json::object({{"task", "text-generation"},
                               {"model", Json::object({{"name", location.name}, {"family", model.family}})},
                               {"backend", name_of(options.device)},
                               {"target", name_of(options.device)},
                               {"quant", name_of(weights.format())},
                               {"context", context},
                               {"weight_bytes", 0},
                               {"memory_bytes", stage.memory_bytes},
                               {"graphs", stage.graphs},
                               {"host", Json::Array{}},
                               {"embeddings", "embeddings.safetensors"},
                               {"stages", Json::object({{"decoder", stage.description}})}}));
  folder.publish();
}

}  // namespace sixfold
