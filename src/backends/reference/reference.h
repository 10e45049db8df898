#pragma once

#include <functional>
#include <memory>

#include "backend/backend.h"
#include "backend/static_stage.h"
#include "graph/expand.h"

namespace sixfold::reference {

CompiledStage compile(const StageSource& source, const Path& folder, const Observer& observer);
std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options);
std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options);

// Is shown each result as it is computed.
using WatchValues = std::function<void(const Node& node, std::span<const float> values)>;

// A stage with no files, which rounds each matrix as it is used. The source's weights must outlive it. It
// rounds activations as the source's precision plan says, unless it is watched.
std::unique_ptr<Stage> interpret(const StageSource& source, int threads, WatchValues watch = {});
std::unique_ptr<EncoderStage> interpret_encoder(const StageSource& source, int threads,
                                                WatchValues watch = {});

// The same, but running the stage's expanded graphs in these shapes, with the NPU's number types at their
// ports. It keeps `owner` alive, which may hold the weights.
std::unique_ptr<Stage> interpret_expanded(const StageSource& source, std::span<const StaticShape> shapes,
                                          int64_t shard_count, int threads,
                                          std::shared_ptr<const void> owner = {});

// One such graph, of the whole source.
std::shared_ptr<StaticGraph> expanded_graph(const StageSource& source, const StaticShape& shape, int threads);

}  // namespace sixfold::reference
