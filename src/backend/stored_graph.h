#pragma once

// A stage stored as its graph and one safetensors file, for the back ends that run on the host.

#include <functional>

#include "backend/backend.h"

namespace sixfold {

struct StoredGraphFiles {
  Json description;
  uint64_t weight_bytes = 0;  // The size of the safetensors file.
};

// Writes a matrix in the back end's own layout, as at most tensors_per_matrix tensors.
using StoreMatrix =
    std::function<void(SafetensorsWriter& file, std::string_view name, const MatrixView& matrix)>;

// Writes "<stage>.graph.json" and "<stage>.safetensors". Weights that are not matrices are stored in fp32.
StoredGraphFiles store_graph(const StageSource& source, const Path& folder, const Observer& observer,
                             const StoreMatrix& store);

class StoredGraph {
 public:
  explicit StoredGraph(const StoredStage& stage);

  const Graph& graph() const { return graph_; }
  const SafetensorsFile& file() const { return file_; }
  std::span<const float> floats(const Node& weight) const;

  // Reports a weight that is missing from the file or has the wrong form there.
  [[noreturn]] void fail_weight(const Node& weight) const;

 private:
  Path path_;
  Graph graph_;
  SafetensorsFile file_;
};

}  // namespace sixfold
