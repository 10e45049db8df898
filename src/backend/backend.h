#pragma once

// Each back end offers three functions, and the compiler and the runtime each have one table of them:
//
//   CompiledStage compile(const StageSource& source, const Path& folder, const Observer& observer);
//   std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options);
//   std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options);

#include <cstdint>
#include <string>
#include <vector>

#include "backend/encoder_stage.h"
#include "backend/stage.h"
#include "bundle/bundle.h"
#include "graph/graph.h"
#include "graph/precision.h"
#include "quant/weights.h"

namespace sixfold {

struct StageSource {
  std::string name;  // "decoder", "encoder" or "vision". The stage's files start with it.
  const Graph& graph;
  const Weights& weights;
  int64_t context = 0;                       // For an encoder, its longest sequence.
  const PrecisionPlan* precision = nullptr;  // For integer activations.
  int64_t block_rows = 0;                    // Of a span that sees both ways, or 0 if none does.
};

struct CompiledStage {
  Json description;  // Whatever load() needs besides the files. It goes into the manifest.
  // What the loaded stage takes with one session at full context: weights, state and scratch.
  uint64_t memory_bytes = 0;
  // One object for each graph, for `inspect`: `name`, `rows` and `context`, and what else is of interest.
  Json::Array graphs;
};

struct StoredStage {
  const Bundle& bundle;  // Only needed during load().
  JsonField description;
  int64_t context = 0;  // At most the one that it was compiled for.
};

enum class PowerMode : uint8_t { burst, balanced, saver };

// The NPUs that a model runs on: `count` of them, from `first` on.
struct NpuChoice {
  static constexpr uint32_t all = 0;

  uint32_t first = 0;
  uint32_t count = 1;      // The C API resolves `all` before it compiles or loads anything.
  bool replicate = false;  // A whole copy on each, rather than a run of shards.
};

struct LoadOptions {
  int threads = 0;  // 0 for one on each core.
  Path qnn_folder;  // Empty for the usual places.
  PowerMode power = PowerMode::burst;
  NpuChoice npus;
};

}  // namespace sixfold
