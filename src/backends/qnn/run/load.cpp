#include "backends/qnn/run/load.h"

#include <algorithm>
#include <functional>

#include "backend/call_plan.h"
#include "backend/footprint.h"
#include "backend/pipeline.h"
#include "backend/static_encoder.h"
#include "backends/qnn/api/install.h"
#include "backends/qnn/device/fit.h"

namespace sixfold::qnn {
namespace {

using LoadProgram = std::function<std::shared_ptr<Program>(std::span<const Path>, const LoadOptions&)>;

struct StoredVariant {
  StaticShape shape;
  std::vector<JsonField> shards;
};

// Those that the stage's context needs.
std::vector<StoredVariant> read_variants(const StoredStage& stage) {
  const JsonField list = stage.description["variants"];
  const std::vector<JsonField> all = list.items();
  std::vector<StaticShape> shapes;
  shapes.reserve(all.size());
  for (const JsonField& variant : all) shapes.push_back(read_shape(variant));
  std::vector<StoredVariant> needed;
  for (const size_t index : shapes_for_context(shapes, stage.context)) {
    needed.push_back({shapes[index], all[index]["shards"].items()});
    if (needed.back().shards.empty() || needed.back().shards.size() != needed[0].shards.size())
      all[index]["shards"].fail("does not have a graph for each shard");
  }
  if (needed.empty()) list.fail("has no graph");
  return needed;
}

// None if the stage leaves most of one process domain free.
std::vector<std::string> graphs_to_leave_room_for(const StoredStage& stage) {
  const std::optional<Footprint> footprint = Footprint::read(stage.description);
  const auto domain_bytes = static_cast<uint64_t>(stage.description["domain_bytes"].integer_or(INT64_MAX));
  std::vector<std::string> names;
  if (!footprint || footprint->at(stage.context).total() < domain_bytes / 2) return names;
  for (const StoredVariant& variant : read_variants(stage))
    for (const JsonField& shard : variant.shards) names.push_back(shard["graph"].string());
  return names;
}

StaticPart load_shards(const Bundle& bundle, std::span<const StoredVariant> variants, size_t first,
                       size_t end, const LoadProgram& load_program, const LoadOptions& options) {
  std::vector<Path> files;
  const auto index_of_file = [&](const JsonField& shard) -> size_t {
    const Path file = bundle.file(shard["file"].string());
    if (std::ranges::count(files, file) == 0) files.push_back(file);
    return std::ranges::find(files, file) - files.begin();
  };
  for (size_t shard = first; shard < end; ++shard)
    for (const StoredVariant& variant : variants) index_of_file(variant.shards[shard]);
  const std::shared_ptr<Program> program = load_program(files, options);
  StaticPart part{.host = program};
  for (const StoredVariant& variant : variants) {
    auto& graphs = part.variants.emplace_back(StaticVariant{.shape = variant.shape}).shards;
    for (const JsonField& shard : std::span(variant.shards).subspan(first, end - first)) {
      graphs.push_back(program->graph(index_of_file(shard), shard["graph"].string()));
      if (!graphs.back()) shard["graph"].fail("is not a graph of its context binary");
    }
  }
  return part;
}

// How to load a stage's context binaries, once it is known that the libraries can.
LoadProgram find_loader(const StoredStage& stage, const LoadOptions& options, bool emulated) {
  if (emulated) require_emulator();
  if (emulated && stage.description["shared_weights"].boolean())
    throw Error(Code::incompatible_bundle,
                {.cause = cat("the graphs of ", stage.bundle.folder(),
                              " share their weights, and Qualcomm's emulator cannot load such a bundle"),
                 .remedy = "compile it with --no-weight-sharing to run it here, or with --verify to check "
                           "these very graphs"});
  const Library& library = emulated ? Library::load(find_library_folder(options.qnn_folder))
                                    : load_device_library(options.qnn_folder);
  // The manifest is asked first, because libraries that are too old may not even read a binary's description.
  require_runtime_for({.qairt_version = stage.description["qairt_version"].string()}, library,
                      stage.bundle.folder());
  if (emulated) return Program::load_emulated;
  return [&stage](std::span<const Path> files, const LoadOptions& on_npu) {
    return Program::load(files, on_npu, graphs_to_leave_room_for(stage));
  };
}

std::unique_ptr<Stage> load_on(const StoredStage& stage, size_t npus, const LoadProgram& load_program,
                               LoadOptions options) {
  const std::vector<StoredVariant> variants = read_variants(stage);
  const size_t shards = variants[0].shards.size();
  if (shards < npus)
    throw Error(Code::incompatible_bundle,
                {.cause = cat("the bundle ", stage.bundle.folder(), " has ", shards,
                              shards == 1 ? " shard" : " shards", ", too few for ", npus, " NPUs"),
                 .remedy = cat("compile the model with --npus ", npus,
                               ", use fewer NPUs, or choose --placement replicate")});
  const auto first_shard_of = [&](size_t npu) { return (npu * shards + npus - 1) / npus; };
  std::vector<StaticPart> parts;
  for (size_t npu = 0; npu < npus; ++npu, ++options.npus.first)
    parts.push_back(load_shards(stage.bundle, variants, first_shard_of(npu), first_shard_of(npu + 1),
                                load_program, options));
  return make_static_pipeline(StaticInterface::from_json(stage.description["interface"]), std::move(parts),
                              stage.context);
}

}  // namespace

std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options) {
  return load_on(stage, options.npus.count, find_loader(stage, options, /*emulated=*/false), options);
}

std::unique_ptr<Stage> load_emulated(const StoredStage& stage, const LoadOptions& options) {
  return load_on(stage, /*npus=*/1, find_loader(stage, options, /*emulated=*/true), options);
}

std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options,
                                           bool emulated) {
  const LoadProgram load_program = find_loader(stage, options, emulated);
  const std::vector<StoredVariant> variants = read_variants(stage);
  StaticPart part = load_shards(stage.bundle, variants, 0, variants[0].shards.size(), load_program, options);
  return make_static_encoder(StaticInterface::from_json(stage.description["interface"]),
                             std::move(part.variants), stage.context, part.host);
}

}  // namespace sixfold::qnn
