#pragma once

#include <algorithm>
#include <iterator>

#include "backends/cpu/cpu.h"
#include "compiler/child.h"

namespace sixfold {

// A stage whose files have been written, with what the manifest says of it.
struct BundlePart {
  std::string name;
  CompiledStage stage;
  int64_t parameters = 0;
  uint64_t weight_bytes = 0;
  Json::Array host;  // What the host does for it.

  void count(const Node& weight, bool is_matrix, const Weights& weights, Device device) {
    const Dims dims = fixed_dims(weight.shape);
    parameters += element_count(dims);
    weight_bytes += is_matrix ? matrix_bytes(weights.format_of(weight.name), dims[0], dims[1])
                              : element_count(dims) * (uses_qnn(device) ? sizeof(Half) : sizeof(float));
  }
};

// Whether an NPU will run the bundle, or reference as one.
inline bool is_for_hexagon(const CompileOptions& options) {
  return uses_qnn(options.device) || (options.device == Device::reference && !options.soc.empty());
}

inline void warn_of_unused(const std::vector<std::string>& unused, Json::Array& warnings) {
  if (unused.empty()) return;
  warnings.emplace_back(cat("config.json describes a model that leaves ", unused.size(),
                            " of the checkpoint's weights unused, such as ", quote(unused[0]),
                            ". Check that the two belong together."));
}

// Of a DecoderSource or an EncoderSource.
template <class Source>
CompiledStage compile_stage(const Source& source, const CompileOptions& options, const Path& folder,
                            Json::Array& warnings, const Observer& observer) {
  if (options.device == Device::cpu) return cpu::compile(source.stage(), folder, observer);
  if (options.device == Device::reference) return reference::compile(source.stage(), folder, observer);
  const ChildJob::Task task = options.verify ? ChildJob::Task::compile_and_verify : ChildJob::Task::compile;
  const Json result =
      run_child(source, {.task = task, .target = qnn_target(options), .output = folder}, observer);
  std::ranges::copy(result["warnings"].as_array(), std::back_inserter(warnings));
  return {result["description"], static_cast<uint64_t>(result["memory_bytes"].as_integer()),
          result["graphs"].as_array()};
}

}  // namespace sixfold
