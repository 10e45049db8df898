#include "compiler/compile.h"

#include <algorithm>

#include "backends/qnn/api/library_files.h"
#include "backends/qnn/lower/tuning.h"
#include "base/paths.h"
#include "bundle/task.h"
#include "compiler/calibrate/activations.h"
#include "compiler/calibrate/calibration.h"
#include "compiler/calibrate/quality.h"
#include "compiler/compile_encoder.h"
#include "compiler/fit.h"
#include "compiler/output_folder.h"
#include "compiler/probe.h"
#include "compiler/verify.h"
#include "compiler/voice_source.h"

namespace sixfold {
namespace {

void write_embeddings(const DecoderSource& source, const Path& path) {
  const std::optional<Matrix> positions = source.positions();
  SafetensorsWriter file(path, (positions ? 2 : 1) * tensors_per_matrix);
  store_matrix(file, embedding_tensor, source.table().view());
  if (positions) store_matrix(file, position_tensor, positions->view());
  file.finish();
}

// A tied matrix counts once, as the table, which is never narrower than the head or its pieces.
void count_weights(const DecoderSource& source, Device device, BundlePart& part) {
  const DecoderModel& model = source.model();
  part.parameters = model.vocabulary * model.hidden;
  part.weight_bytes = matrix_bytes(source.table_format(), model.vocabulary, model.hidden);
  if (const std::optional<Matrix> positions = source.positions()) {
    part.parameters += positions->view().rows * model.hidden;
    part.weight_bytes += positions->view().values.size();
  }
  const std::vector<bool> matrices = find_matrices(model.graph);
  for (NodeId id = 0; id < model.graph.size(); ++id) {
    const Node& node = model.graph[id];
    if (node.op != Op::weight || node.name == model.embeddings) continue;
    const bool is_piece_of_head = !model.weights.find(node.name);
    if (!is_piece_of_head || !source.head_is_tied()) part.count(node, matrices[id], source.weights(), device);
  }
}

BundlePart compile_decoder(const DecoderSource& source, const CompileOptions& options, const Path& folder,
                           Json::Array& warnings, const Observer& observer) {
  BundlePart part{.name = source.stage().name,
                  .host = {source.model().positions.empty() ? "tokenising and the chat template"
                                                            : "tokenising, and adding each position's row",
                           "reading embedding rows from their file, which is not loaded"}};
  if (uses_qnn(options.device))
    part.host.insert(part.host.end(),
                     {"position tables and the cache mask", "writing new rows into the cache"});
  part.host.emplace_back("sampling");
  count_weights(source, options.device, part);
  write_embeddings(source, folder / table_file);
  part.stage = compile_stage(source, options, folder, warnings, observer);
  return part;
}

bool simulates_a_soc(const CompileOptions& options) {
  return options.device == Device::reference && !options.soc.empty();
}

std::string target_name(const CompileOptions& options) {
  if (uses_qnn(options.device)) return qnn_target(options).soc.name;
  return simulates_a_soc(options) ? qnn::find_soc(options.soc).name : std::string(name_of(options.device));
}

// The first part is the main one, whose source this is.
Json describe_bundle(std::string_view task, const CheckpointLocation& checkpoint, const std::string& family,
                     const StageSource& source, const CompileOptions& options,
                     const std::vector<BundlePart>& parts) {
  BundlePart all;
  Json stages = Json::object();
  for (const BundlePart& part : parts) {
    all.parameters += part.parameters;
    all.weight_bytes += part.weight_bytes;
    all.stage.memory_bytes += part.stage.memory_bytes;
    std::ranges::copy(part.stage.graphs, std::back_inserter(all.stage.graphs));
    std::ranges::copy(part.host, std::back_inserter(all.host));
    stages.set(part.name, part.stage.description);
  }
  Json manifest = Json::object({{"task", task},
                                {"model", Json::object({{"name", checkpoint.name},
                                                        {"family", family},
                                                        {"parameters", all.parameters},
                                                        {"fingerprint", fingerprint_of(checkpoint)}})},
                                {"backend", name_of(options.device)},
                                {"target", target_name(options)},
                                {"quant", name_of(source.weights.format())},
                                {"context", source.context},
                                {"weight_bytes", all.weight_bytes},
                                {"memory_bytes", all.stage.memory_bytes},
                                {"graphs", all.stage.graphs},
                                {"host", all.host},
                                {"stages", stages}});
  if (uses_qnn(options.device))
    for (const char* key : {"arch", "qairt_version"}) manifest.set(key, parts[0].stage.description[key]);
  return manifest;
}

// On the host, the bundle itself can be loaded and run.
void check_host_bundle(const DecoderSource& source, const Path& folder, const LoadOptions& load,
                       const Observer& observer) {
  constexpr double least_cosine = 0.999;
  const Bundle bundle(folder);
  const auto decoder = Decoder::load(bundle, {.load = load}, observer, bundle.manifest()["task"].string());
  const double cosine = verify_decoder(*decoder, source, source.probe_tokens(64), /*logits_file=*/{},
                                       load.threads, observer)["min_cosine"]
                            .as_number();
  const std::string finding =
      cat("on ", name_of(decoder->device()), ", the lowest cosine with the reference's logits is ", cosine,
          " (limit ", least_cosine, ")");
  if (cosine < least_cosine)
    throw Error(Code::numeric, {.cause = cat(finding, "; no bundle was written"),
                                .remedy = "run the model with --device reference, and report it to us"});
  observer.notice(cat("Checked the bundle: ", finding, "."));
}

void write_language_model(const CheckpointLocation& checkpoint, const CompileOptions& options,
                          int64_t context, const Path& folder, const Observer& observer) {
  Json::Array warnings;
  const std::unique_ptr<EncoderSource> tower = open_tower(checkpoint.folder, options, warnings);
  const Recipe recipe = recipe_of(options);
  Calibration calibration(checkpoint, recipe, options.load.threads, observer);
  DecoderSource source(checkpoint.folder, recipe.weights, context, calibration.files());
  if (tower) source.set_block_rows(block_rows_of(*tower));
  warn_of_unused(source.model().unused_weights, warnings);
  if (const std::optional<std::string> warning = calibration.warning()) warnings.emplace_back(*warning);
  const Json probe = is_for_hexagon(options) ? probe_for_npu(source, options.load.threads, warnings) : Json();
  const Json::Object record = calibration.record();

  std::vector<BundlePart> parts = {compile_decoder(source, options, folder, warnings, observer)};
  if (tower) parts.push_back(compile_encoder(*tower, options, folder, warnings, observer));
  const Task usual = find_task(checkpoint.folder);
  Json manifest = describe_bundle(tower && usual == Task::generation ? task::vision_language : name_of(usual),
                                  checkpoint, source.model().family, source.stage(), options, parts);
  manifest.set("embeddings", table_file);
  for (const auto& [key, value] : record) manifest.set(key, value);
  if (const std::optional<std::string> notice = size_notice(source, manifest)) observer.notice(*notice);
  if (!warnings.empty()) manifest.set("warnings", std::move(warnings));
  if (!probe.is_null()) manifest.set("probe", probe);
  write_manifest(folder, manifest);
  if (!options.verify || uses_qnn(options.device)) return;
  check_host_bundle(source, folder, options.load, observer);
  if (tower) check_host_encoder(*tower, Bundle(folder), options.load, observer);
}

void write_text_encoder(const CheckpointLocation& checkpoint, const CompileOptions& options,
                        const Path& folder, const Observer& observer) {
  const std::unique_ptr<EncoderSource> source = open_text_encoder(checkpoint.folder, options);
  const Task task = find_task(checkpoint.folder);
  Json::Array warnings;
  if (task == Task::embedding && read_sentence_modules(checkpoint.folder).empty())
    warnings.emplace_back(
        "the checkpoint has no modules.json to say how its tokens are pooled, so a text's vector is their "
        "mean, not normalised.");
  Json manifest = describe_bundle(name_of(task), checkpoint, source->model().family, source->stage(), options,
                                  {compile_encoder(*source, options, folder, warnings, observer)});
  if (!warnings.empty()) manifest.set("warnings", std::move(warnings));
  write_manifest(folder, manifest);
  if (options.verify && !uses_qnn(options.device))
    check_host_encoder(*source, Bundle(folder), options.load, observer);
}

void write_voice(const CheckpointLocation& checkpoint, const CompileOptions& options, const Path& folder,
                 const Observer& observer) {
  const VoiceSource source(checkpoint.folder, options);
  source.write_files(folder);
  Json::Array warnings;
  std::vector<BundlePart> parts;
  parts.reserve(voice_stages.size());
  for (size_t index = 0; index < voice_stages.size(); ++index)
    parts.push_back(compile_encoder(source.stage(index), options, folder, warnings, observer));
  Json manifest = describe_bundle(task::text_to_speech, checkpoint, source.stage(0).model().family,
                                  source.stage(0).stage(), options, parts);
  if (!warnings.empty()) manifest.set("warnings", std::move(warnings));
  write_manifest(folder, manifest);
  if (!options.verify || uses_qnn(options.device)) return;
  for (size_t index = 0; index < voice_stages.size(); ++index)
    check_host_encoder(source.stage(index), Bundle(folder), options.load, observer);
}

}  // namespace

Recipe recipe_of(const CompileOptions& options) {
  using Machine = Recipe::Machine;
  if (is_for_hexagon(options)) return Recipe::choose(options.numbers, Machine::hexagon);
  return Recipe::choose(options.numbers, options.device == Device::cpu ? Machine::cpu : Machine::reference);
}

std::string describe_options(const CompileOptions& options) {
  std::string text =
      cat("sixfold " SIXFOLD_VERSION " ", name_of(options.device), " ", recipe_of(options).describe(),
          " context ", options.context, options.text_only ? " text only" : "");
  if (simulates_a_soc(options)) return cat(text, " soc ", target_name(options));
  if (!uses_qnn(options.device)) return text;
  // The library's stamp stands for QAIRT's version, which only loading it would tell.
  const qnn::Target target = qnn_target(options);
  return cat(text, " soc ", target.soc.id, target.share_weights ? " shared" : " unshared", " memory ",
             target.compile_memory_bytes, " npus ", target.npus, " copies ",
             target.extra_copies_mb.value_or(-1), " qnn ",
             file_stamp(qnn::library_files_in(target.qnn_folder).backend), " tuning ",
             environment(qnn::tuning_variable).value_or("default"),
             target.sessions > 1 ? cat(" sessions ", target.sessions) : "");
}

int64_t check_before_calibrating(const CheckpointLocation& checkpoint, const CompileOptions& options,
                                 const Observer& observer) {
  const Task task = find_task(checkpoint.folder);
  if (task == Task::synthesis)
    return VoiceSource(checkpoint.folder, options).reference(/*threads=*/1)->text().encoder->context();
  if (encodes_text(task)) return open_text_encoder(checkpoint.folder, options)->stage().context;
  if (task == Task::transcription) open_audio_encoder(checkpoint.folder, options);
  const Recipe recipe = recipe_of(options);
  const DecoderSource source(checkpoint.folder, recipe.weights, options.context);
  if (task == Task::transcription) {
    const SpeechTokens checked(checkpoint.folder, Tokenizer(checkpoint.folder), source.model().vocabulary);
  }
  require_matching_patterns(source.stage(), recipe.keep_wide);
  const int64_t context = fit_context(source, checkpoint.name, options, observer);
  if (uses_qnn(options.device) && recipe.is_calibrated()) {
    const qnn::Target target = qnn_target(options);
    // Only Qualcomm's compiler can judge an id that our table lacks, and a device may be without it.
    if (target.soc.arch == 0 || target.on_device) check_soc_in_child(target, observer);
  }
  return context;
}

void compile_bundle(const CheckpointLocation& checkpoint, const CompileOptions& options, const Path& output,
                    const Observer& observer) {
  require_replaceable(output);
  const int64_t context = check_before_calibrating(checkpoint, options, observer);
  StagedFolder folder(output);
  const Task task = find_task(checkpoint.folder);
  if (task != Task::synthesis) copy_text_files(checkpoint.folder, folder.path());
  if (task == Task::synthesis) {
    write_voice(checkpoint, options, folder.path(), observer);
  } else if (encodes_text(task)) {
    write_text_encoder(checkpoint, options, folder.path(), observer);
  } else {
    write_language_model(checkpoint, options, context, folder.path(), observer);
  }
  require_replaceable(output);
  folder.publish();
}

}  // namespace sixfold
