// The reference back end on an encoder, a sequence at a time.

#include <algorithm>

#include "backends/reference/interpreter.h"
#include "graph/rope.h"

namespace sixfold::reference {
namespace {

class ReferenceEncoder final : public EncoderStage {
 public:
  ReferenceEncoder(const Graph& graph, WeightAccess weights, int64_t context, int threads,
                   WatchValues watch = {})
      : EncoderStage(SequenceRules::of(graph).value_or(SequenceRules()), context),
        pool_(threads),
        interpreter_(graph, std::move(weights), pool_),
        watch_(std::move(watch)) {}

  size_t next_count(std::span<const Sequence> /*sequences*/) const override { return 1; }

 private:
  void run(std::span<const Sequence> sequences, Inputs inputs, std::span<float> output) override {
    ensure(sequences.size() == 1, "a call has more sequences than next_count()");
    const Sequence sequence = sequences[0];
    const auto run_op = [&](NodeId id, std::span<const Tensor* const> in, Tensor& out) {
      const Node& node = interpreter_.graph()[id];
      if (node.op == Op::pool) return pool_rows(node, *in[0], sequence, out);
      const Rope angles = Rope::of(node);
      for (int64_t row = 0; row < sequence.rows; ++row)
        angles.fill_row(row, sequence.rows > angles.long_after,
                        std::span(out.data).subspan(row * row_size(node.shape)));
    };
    const std::vector<Tensor> results = interpreter_.run({.tokens = sequence.rows,
                                                          .wanted = rules().result_rows(sequence.rows),
                                                          .inputs = {inputs.begin(), inputs.end()},
                                                          .session_op = run_op,
                                                          .watch = watch_});
    ensure(results.size() == 1 && output.size() == results[0].data.size(), "the output has the wrong size");
    std::ranges::copy(results[0].data, output.begin());
  }

  ThreadPool pool_;
  Interpreter interpreter_;
  WatchValues watch_;
};

}  // namespace

std::unique_ptr<EncoderStage> load_encoder(const StoredStage& stage, const LoadOptions& options) {
  const auto stored = std::make_shared<const StoredGraph>(stage);
  return std::make_unique<ReferenceEncoder>(stored->graph(), WeightAccess::stored(stored), stage.context,
                                            options.threads);
}

std::unique_ptr<EncoderStage> interpret_encoder(const StageSource& source, int threads, WatchValues watch) {
  return std::make_unique<ReferenceEncoder>(source.graph, WeightAccess::rounding(source.weights),
                                            source.context, threads, std::move(watch));
}

}  // namespace sixfold::reference
