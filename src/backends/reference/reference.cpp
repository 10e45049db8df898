#include "backends/reference/reference.h"

#include <algorithm>
#include <map>
#include <set>

#include "backend/footprint.h"
#include "backend/stored_graph.h"
#include "backends/reference/interpreter.h"
#include "graph/rope.h"
#include "graph/state.h"

namespace sixfold::reference {
namespace {

constexpr int64_t rows_per_call = 512;

class ReferenceSession final : public Session {
 public:
  explicit ReferenceSession(const Graph& graph) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!has_state(graph[id].op)) continue;
      const State state = state_of(graph, graph[id]);
      if (state.kind == State::Kind::window)
        convolutions_[id] = {.place = add_window(state.rows * state.width), .width = state.width};
      if (state.kind == State::Kind::matrix)
        recurrences_[id] = {.place = add_window(state.heads * state.rows * state.width)};
      if (state.kind == State::Kind::memory) memory_.resize(state.rows * state.width);
    }
  }

  std::span<const float> memory() const { return memory_; }
  int64_t memory_floats() const override { return std::ssize(memory_); }

  void attend(NodeId id, std::span<const Tensor* const> in, const Node& node, bool both_ways, Tensor& out,
              ThreadPool& pool) {
    Cache& cache = caches_[id];
    const auto extend = [&](std::vector<float>& stored, const Tensor& rows) {
      stored.resize(position() * rows.dims[1] * rows.dims[2]);
      stored.insert(stored.end(), rows.data.begin(), rows.data.end());
    };
    extend(cache.keys, *in[1]);
    extend(cache.values, *in[2]);
    attention(*in[0], cache.keys, cache.values, in[1]->dims[1], static_cast<float>(node.number("scale")),
              node.integer_or_zero("window"), out, pool, both_ways);
  }

  void convolve(NodeId id, std::span<const Tensor* const> in, Tensor& out) {
    Convolution& convolution = convolutions_[id];
    const std::span<float> before = window(convolution.place);
    convolution.rows.assign(before.begin(), before.end());
    convolution.rows.insert(convolution.rows.end(), in[0]->data.begin(), in[0]->data.end());
    causal_conv(convolution.rows, *in[1], in.size() > 2 ? in[2] : nullptr, out);
  }

  void recur(NodeId id, std::span<const Tensor* const> in, Tensor& out) {
    Recurrence& recurrence = recurrences_[id];
    recurrence.inputs.clear();
    for (const Tensor* input : in) recurrence.inputs.push_back(*input);
    const std::span<float> kept = window(recurrence.place);
    std::vector<float> matrices(kept.begin(), kept.end());
    gated_delta(in, out.dims[0], matrices, &out);
  }

 private:
  struct Place {  // In windows_.
    size_t offset = 0;
    size_t size = 0;
  };
  struct Cache {  // Rows past position() are those of the latest step.
    std::vector<float> keys;
    std::vector<float> values;
  };
  struct Convolution {
    Place place;
    int64_t width = 0;
    std::vector<float> rows;  // The window, then the latest step's rows.
  };
  struct Recurrence {
    Place place;
    std::vector<Tensor> inputs;  // The latest step's.
  };

  Place add_window(size_t size) {
    windows_.resize(windows_.size() + size);
    return {windows_.size() - size, size};
  }
  std::span<float> window(Place place) { return std::span(windows_).subspan(place.offset, place.size); }

  void keep(int64_t rows) override {
    for (const auto& [id, convolution] : convolutions_)
      std::copy_n(&convolution.rows[rows * convolution.width], convolution.place.size,
                  window(convolution.place).begin());
    for (const auto& [id, recurrence] : recurrences_) {
      std::vector<const Tensor*> in;
      in.reserve(recurrence.inputs.size());
      for (const Tensor& input : recurrence.inputs) in.push_back(&input);
      gated_delta(in, rows, window(recurrence.place), nullptr);
    }
  }
  void store_memory(std::span<const float> rows) override { std::ranges::copy(rows, memory_.begin()); }
  std::span<std::byte> windows() override { return std::as_writable_bytes(std::span(windows_)); }

  std::map<NodeId, Cache> caches_;
  std::map<NodeId, Convolution> convolutions_;
  std::map<NodeId, Recurrence> recurrences_;
  std::vector<float> windows_;
  std::vector<float> memory_;
};

class ReferenceStage final : public Stage {
 public:
  ReferenceStage(Graph graph, WeightAccess weights, int64_t context, int threads, WatchValues watch = {})
      : Stage(context),
        pool_(threads),
        interpreter_(std::move(graph), std::move(weights), pool_),
        watch_(std::move(watch)) {}

  int max_sessions() const override { return 1; }
  int64_t long_after() const override { return find_long_after(interpreter_.graph()); }
  std::unique_ptr<Session> new_session() override {
    return std::make_unique<ReferenceSession>(interpreter_.graph());
  }
  int64_t next_rows(int64_t /*position*/, int64_t remaining, Wanted /*wanted*/) const override {
    return std::min(remaining, rows_per_call);
  }

 private:
  void run(std::span<const Span> spans, Inputs inputs, Outputs outputs) override {
    const std::vector<Tensor> results =
        interpreter_.run({.tokens = spans[0].rows,
                          .wanted = spans[0].wanted_rows(),
                          .inputs = {inputs.begin(), inputs.end()},
                          .session_op = [&](NodeId id, std::span<const Tensor* const> in,
                                            Tensor& out) { run_op(spans[0], id, in, out); },
                          .watch = watch_});
    for (size_t i = 0; i < results.size(); ++i) {
      ensure(outputs[i].size() == results[i].data.size(), "an output has the wrong size");
      std::ranges::copy(results[i].data, outputs[i].begin());
    }
  }

  void run_op(const Span& span, NodeId id, std::span<const Tensor* const> in, Tensor& out) {
    auto& session = static_cast<ReferenceSession&>(*span.session);
    const Node& node = interpreter_.graph()[id];
    if (node.op == Op::attention) {
      session.attend(id, in, node, span.both_ways, out, pool_);
    } else if (node.op == Op::memory_attention) {
      memory_attention(node, *in[0], session.memory(), out, pool_);
    } else if (node.op == Op::causal_conv) {
      session.convolve(id, in, out);
    } else if (node.op == Op::gated_delta) {
      session.recur(id, in, out);
    } else if (node.op == Op::wanted_rows) {
      std::ranges::copy(std::span(in[0]->data).last(out.data.size()), out.data.begin());
    } else {
      const Rope angles = Rope::of(node);
      for (int64_t row = 0; row < out.dims[0]; ++row)
        angles.fill_row(session.position() + row, session.is_long(),
                        std::span(out.data).subspan(row * row_size(node.shape)));
    }
  }

  ThreadPool pool_;
  Interpreter interpreter_;
  WatchValues watch_;
};

// Integer activations are simulated on graphs as the NPU runs them. Every shape gives the same result but for
// rounding, so these few stand for any chip's. A window of `verify` takes two calls, so its second half,
// which is scored, reads the cache.
std::unique_ptr<Stage> simulate(const StageSource& source, int threads,
                                std::shared_ptr<const void> owner = {}) {
  const int64_t wide_rows = std::min(source.context, rows_per_call / 2);
  std::vector<StaticShape> shapes = {{wide_rows, 0, true}};
  for (const int64_t past : std::set{std::min(source.context, rows_per_call), source.context})
    for (const int64_t rows : std::set<int64_t>{1, 32, wide_rows})
      shapes.push_back(
          {rows, past, true, rows <= 32 ? AttentionForm::cached_head : AttentionForm::query_head});
  return interpret_expanded(source, shapes, /*shard_count=*/1, threads, std::move(owner));
}

int64_t rows_of_call(const Graph& graph, int64_t context) {
  return SequenceRules::of(graph) ? context : std::min(context, rows_per_call);
}

// Sessions at full context, and the three widest results of a call.
uint64_t working_bytes(const Graph& graph, int64_t context) {
  int64_t floats = 0;
  for (const State& state : find_states(graph))
    floats +=
        state.width * (state.kind == State::Kind::cache ? 2 * state.heads * context
                                                        : std::max<int64_t>(state.heads, 1) * state.rows);
  int64_t widest = 0;
  for (const Node& node : graph.nodes())
    if (node.shape[0] == tokens_axis) widest = std::max(widest, row_size(node.shape));
  return (floats + 3 * widest * rows_of_call(graph, context)) * sizeof(float);
}

}  // namespace

CompiledStage compile(const StageSource& source, const Path& folder, const Observer& observer) {
  StoredGraphFiles files = store_graph(source, folder, observer, store_matrix);
  if (source.precision != nullptr) {
    const std::string name = source.name + ".precision.json";
    write_file_atomically(folder / name, source.precision->to_json().dump());
    files.description.set("precision", name);
  }
  const Footprint footprint =
      Footprint::on_host(source, files.description["weights"].as_string(), files.weight_bytes,
                         working_bytes(source.graph, source.context), sizeof(float));
  files.description.set("memory", footprint.to_json());
  return {.description = files.description,
          .memory_bytes = footprint.at(source.context).total(),
          .graphs = {Json::object({{"name", source.name},
                                   {"rows", SequenceRules::of(source.graph) ? source.context : rows_per_call},
                                   {"context", source.context}})}};
}

std::unique_ptr<Stage> load(const StoredStage& stage, const LoadOptions& options) {
  const auto stored = std::make_shared<const StoredGraph>(stage);
  WeightAccess weights = WeightAccess::stored(stored);
  if (const JsonField file = stage.description["precision"]; file.present()) {
    const PrecisionPlan plan = PrecisionPlan::from_json(JsonField::read(
        stage.bundle.file(file.string()), Code::bad_bundle, std::string(Bundle::damage_remedy)));
    const auto kept = std::make_shared<const std::pair<std::shared_ptr<const StoredGraph>, Weights>>(
        stored, Weights(stored->file(), WeightFormat::f32, &stored->file()));
    return simulate({"", stored->graph(), kept->second, stage.context, &plan}, options.threads, kept);
  }
  return std::make_unique<ReferenceStage>(stored->graph(), std::move(weights), stage.context,
                                          options.threads);
}

std::unique_ptr<Stage> interpret(const StageSource& source, int threads, WatchValues watch) {
  if (source.precision != nullptr && !watch) return simulate(source, threads);
  return std::make_unique<ReferenceStage>(source.graph, WeightAccess::rounding(source.weights),
                                          source.context, threads, std::move(watch));
}

}  // namespace sixfold::reference
