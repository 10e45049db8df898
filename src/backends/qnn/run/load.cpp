#include "backends/qnn/run/load.h"

#include <algorithm>
#include <map>

#include "backends/qnn/api/install.h"
#include "backends/qnn/run/executable.h"
#include "base/mapped_file.h"
#include "base/paths.h"

namespace sixfold::qnn {
namespace {

struct LoadedContext {
  std::shared_ptr<const Context> context;
  BinaryInfo info;
};

LoadedContext load_context(const Library& library, const std::shared_ptr<const Device>& device,
                           const Path& path) {
  const MappedFile file(path);
  BinaryInfo info = read_binary_info(library, file.bytes());
  return {Context::load(device, file.bytes()), std::move(info)};
}

std::shared_ptr<StaticGraph> retrieve_graph(const LoadedContext& loaded, const JsonField& name) {
  const auto info = std::ranges::find(loaded.info.graphs, name.string(), &GraphInfo::name);
  if (info == loaded.info.graphs.end()) name.fail("is not a graph of its context binary");
  abi::Handle graph = nullptr;
  check(cat("find the graph ", info->name),
        loaded.context->api().graph_retrieve(loaded.context->handle(), info->name.c_str(), &graph));
  return make_executable(loaded.context, graph, *info);
}

void require_runtime_for(const StoredStage& stage, const Library& library) {
  const auto release = [](const std::string& version) {
    char* rest = nullptr;
    const long major = std::strtol(version.c_str(), &rest, 10);
    return std::pair(major, *rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0);
  };
  const std::string& compiled = stage.description["qairt_version"].string();
  if (release(compiled) <= release(library.version())) return;
  throw Error(
      Code::incompatible_bundle,
      {.cause = cat("the bundle ", stage.bundle.folder(), " was compiled with QAIRT ", compiled,
                    ", which is newer than the libraries here, ", library.version()),
       .remedy = "point --qnn-dir at libraries of that version, or compile the model again with these"});
}

std::unique_ptr<Stage> load_for_soc(const StoredStage& stage, const Path& folder, uint32_t soc_id) {
  const Library& library = Library::load(folder);
  require_runtime_for(stage, library);
  const auto device = Device::open(library, soc_id);
  std::map<std::string, LoadedContext> contexts;
  std::vector<StaticVariant> variants;
  for (const JsonField& variant : stage.description["variants"].items()) {
    variants.push_back({.shape = {variant["rows"].integer(1, 1 << 16), variant["past"].integer(0, 1 << 28),
                                  variant["all_wanted"].boolean()}});
    for (const JsonField& shard : variant["shards"].items()) {
      const std::string& file = shard["file"].string();
      if (!contexts.contains(file)) contexts[file] = load_context(library, device, stage.bundle.file(file));
      variants.back().shards.push_back(retrieve_graph(contexts[file], shard["graph"]));
    }
  }
  return make_static_stage(StaticInterface::from_json(stage.description["interface"]), std::move(variants),
                           stage.context);
}

}  // namespace

std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options) {
  const Path folder = fs::absolute(find_library_folder(options.qnn_folder));
  // The DSP finds its half of the back end here. The separator is a semicolon on every system.
  const std::string search_path =
      environment("ADSP_LIBRARY_PATH").value_or("/usr/lib/rfsa/adsp;/vendor/lib/rfsa/adsp;/vendor/dsp/cdsp");
  if (!search_path.starts_with(cat(folder, ";")))
    ::setenv("ADSP_LIBRARY_PATH", cat(folder, ";", search_path).c_str(), 1);
  return load_for_soc(stage, folder, /*soc_id=*/0);
}

std::unique_ptr<Stage> load_emulated(const StoredStage& stage, const LoadOptions& options) {
  require_emulator();
  if (stage.description["shared_weights"].boolean())
    throw Error(Code::incompatible_bundle,
                {.cause = cat("the graphs of ", stage.bundle.folder(),
                              " share their weights, and Qualcomm's emulator cannot load such a bundle"),
                 .remedy = "compile it with --no-weight-sharing to run it here, or with --verify to check "
                           "these very graphs"});
  return load_for_soc(stage, find_library_folder(options.qnn_folder),
                      static_cast<uint32_t>(stage.description["soc_id"].integer(1, UINT32_MAX)));
}

void require_emulator() {
#if !defined(__x86_64__)
  throw Error(Code::unsupported, {.cause = "Qualcomm's emulator exists only for x86-64",
                                  .remedy = "use an x86-64 machine for it, or --device npu or cpu here"});
#endif
}

}  // namespace sixfold::qnn
