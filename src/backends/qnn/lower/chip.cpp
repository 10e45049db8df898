#include "backends/qnn/lower/chip.h"

#include <algorithm>

#include "backends/qnn/api/install.h"
#include "backends/qnn/lower/lower.h"
#include "base/memory_weights.h"
#include "graph/builder.h"

namespace sixfold::qnn {
namespace {

std::shared_ptr<const Device> open_device(const Library& library, const Soc& soc) {
  try {
    return Device::open(library, soc.id);
  } catch (const Error& error) {
    throw Error(Code::unsupported, {.cause = cat("the SoC ", soc.name, " is unknown to QAIRT ",
                                                 library.version(), ". ", error.cause()),
                                    .remedy = "check --target, or point --qnn-dir at a newer QAIRT"});
  }
}

}  // namespace

Chip open_chip(const Soc& soc, const Path& qnn_folder) {
  constexpr uint32_t all_the_vtcm = 0, most_vtcm_mb = 8;  // The graphs are tuned for 8 MB.
  const Library& library = Library::load(find_library_folder(qnn_folder));
  const auto device = open_device(library, soc);
  const auto context = Context::create(device, /*share_weights=*/false);
  Builder builder;
  builder.output("y", sigmoid(builder.input("x", {1, 32})));
  const MemoryWeights none;
  const Cost cost =
      lower(*context, "probe", builder.graph(), Weights(none, WeightFormat::f16), all_the_vtcm).cost;
  const BinaryInfo info = read_binary_info(library, context->serialise());
  require_supported_arch(cat("the SoC ", soc.name), info.arch);
  return {library, device, info.arch, std::min(info.graphs.at(0).vtcm_mb, most_vtcm_mb), cost.ddr_bytes > 0};
}

}  // namespace sixfold::qnn
