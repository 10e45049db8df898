#include "backend/static_stage.h"

#include <algorithm>
#include <numeric>

#include "backend/call_plan.h"
#include "backend/static_session.h"
#include "graph/ports.h"
#include "graph/ring.h"

namespace sixfold {
namespace {

class StaticStage final : public Stage {
 public:
  StaticStage(StaticInterface interface, std::vector<StaticVariant> variants, int64_t context,
              std::shared_ptr<GraphHost> host)
      : Stage(context),
        host_(std::move(host)),
        interface_(std::move(interface)),
        session_ports_(StaticSession::port_names(interface_.states)),
        buffers_(interface_, variants, *host_, session_ports_) {
    const auto holds_context = [&](const StaticVariant& variant) {
      return variant.shape.all_wanted && variant.shape.past >= context;
    };
    if (std::ranges::none_of(variants, holds_context))
      PortBuffers::fail(cat("none has a context of ", context));
    const auto numbers = [&](const std::string& name) { return buffers_.numbers(name); };
    for (StaticVariant& variant : variants) bind(std::move(variant));
    for (const auto& input : interface_.inputs) inputs_.push_back(numbers(input.name));
    for (const auto& output : interface_.outputs) outputs_.push_back(numbers(output.name));
    for (const auto& table : interface_.tables) {
      tables_.push_back(
          {&table.angles, numbers(cat(table.name, port::cos)), numbers(cat(table.name, port::sin))});
      rope_row_.resize(std::max(rope_row_.size(), 2 * table.angles.frequencies.size()));
      long_after_ = std::min(long_after_, table.angles.long_after);
    }
    for (const auto& entry : buffers_.all())
      if (entry.first.starts_with(port::window_rows)) window_rows_.push_back(indices(entry.first));
    for (const State& state : interface_.states)
      if (state.kind == State::Kind::cache && buffers_.all().contains(ring_mask_name(state.rows)))
        ring_masks_.try_emplace(state.rows, RingMask{&state, numbers(ring_mask_name(state.rows))});
    cache_mask_ = numbers(std::string(port::cache_mask));
    real_rows_ = numbers(std::string(port::real_rows));
    last_row_ = indices(std::string(port::last_row));
  }

  int max_sessions() const override { return 1; }
  int64_t long_after() const override { return long_after_; }
  std::unique_ptr<Session> new_session() override {
    auto session = std::make_unique<StaticSession>(interface_.states, shapes_, buffers_.uses(), *host_);
    for (std::vector<BoundGraph>& shards : graphs_)
      for (BoundGraph& bound : shards) bound.graph->prepare(bound.addresses_for(*session));
    return session;
  }
  uint64_t restarts() const override { return host_->restarts(); }
  int64_t next_rows(int64_t position, int64_t remaining, Wanted wanted) const override {
    return plan_rows(shapes_, position, remaining, wanted);
  }
  double relative_cost(int64_t position, int64_t rows) const override {
    return relative_call_cost(shapes_, position, rows);
  }

 private:
  struct BoundGraph {
    std::shared_ptr<StaticGraph> graph;
    std::vector<void*> addresses;
    std::vector<std::pair<size_t, size_t>> from_session;  // A port, and its place among the session's.

    std::span<void* const> addresses_for(const StaticSession& session) {
      for (const auto& [port, index] : from_session) addresses[port] = session.addresses()[index];
      return addresses;
    }
  };
  struct Table {
    const Rope* angles;
    PortNumbers cos;
    PortNumbers sin;
  };
  struct RingMask {
    const State* cache;  // One of those with its window.
    PortNumbers numbers;
  };

  std::span<int32_t> indices(const std::string& name) {
    return view_as_mutable<int32_t>(buffers_.bytes(name));
  }

  size_t session_index(const std::string& name) const {
    return std::ranges::find(session_ports_, name) - session_ports_.begin();
  }

  void bind(StaticVariant variant) {
    shapes_.push_back(variant.shape);
    std::vector<BoundGraph>& shards = graphs_.emplace_back();
    for (auto& shard : variant.shards) {
      BoundGraph& bound = shards.emplace_back(BoundGraph{.graph = std::move(shard)});
      for (const Port& port : bound.graph->ports()) {
        const size_t index = session_index(port.name);
        if (index < session_ports_.size()) bound.from_session.emplace_back(bound.addresses.size(), index);
        bound.addresses.push_back(index < session_ports_.size() ? nullptr : buffers_.bytes(port.name).data());
      }
    }
  }

  void run(std::span<const Span> spans, Inputs inputs, Outputs outputs) override {
    const Span& span = spans[0];
    auto& session = static_cast<StaticSession&>(*span.session);
    const size_t chosen = choose_shape(shapes_, session.position(), span.rows, span.wanted, span.both_ways);
    const StaticShape& shape = shapes_[chosen];
    session.prepare(shape, span.rows);
    // A restart may have left anything in the padding.
    if (std::exchange(restarts_, restarts()) != restarts())
      for (const auto& [name, piece] : buffers_.all()) std::ranges::fill(piece, std::byte{0});
    fill_inputs(shape, span, inputs);
    fill_positions(shape, session, span.rows);
    for (BoundGraph& bound : graphs_[chosen]) bound.graph->run(bound.addresses_for(session));
    read_outputs(shape, span, outputs);
  }

  // The element of a port at which the rows that a span gives or takes start.
  static int64_t start_of_rows(const StaticInterface::Rows& port, const StaticShape& shape,
                               const Span& span) {
    if (!port.wanted_only) return 0;
    return ((shape.all_wanted ? span.rows : 1) - span.wanted_rows()) * port.width;
  }

  void fill_inputs(const StaticShape& shape, const Span& span, Inputs inputs) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const StaticInterface::Rows& port = interface_.inputs[i];
      const int64_t start = start_of_rows(port, shape, span);
      inputs_[i].fill(0, start, 0);
      inputs_[i].write(start, inputs[i]);
      inputs_[i].fill(start + std::ssize(inputs[i]),
                      (port.wanted_only ? shape.wanted() : shape.rows) * port.width, 0);
    }
  }

  void fill_positions(const StaticShape& shape, const Session& session, int64_t rows) {
    const int64_t position = session.position();
    for (const Table& table : tables_) {
      const int64_t count = table.angles->pairs();
      for (int64_t row = 0; row < rows; ++row) {
        table.angles->fill_row(position + row, session.is_long(), rope_row_);
        table.cos.write(row * count, std::span(rope_row_).first(count));
        table.sin.write(row * count, std::span(rope_row_).subspan(count, count));
      }
    }
    cache_mask_.fill(0, position, 0);
    cache_mask_.fill(position, shape.past, masked_score);
    for (const auto& [window, mask] : ring_masks_)
      if (needs_ring_mask(*mask.cache, shape))
        fill_ring_mask(mask.numbers, window, cache_slots(*mask.cache, shape.past), position, rows);
    real_rows_.fill(0, rows, 1);
    real_rows_.fill(rows, shape.rows, 0);
    last_row_[0] = static_cast<int32_t>(rows - 1);
    for (const std::span<int32_t> indices : window_rows_)
      std::iota(indices.begin(), indices.end(), static_cast<int32_t>(rows));
  }

  // No real row reads a row of padding, so any mask does for those.
  static void fill_ring_mask(const PortNumbers& mask, int64_t window, int64_t slots, int64_t position,
                             int64_t rows) {
    mask.fill(0, rows * slots, masked_score);
    for (int64_t row = 0; row < rows; ++row)
      for_each_run(std::max<int64_t>(position + row - window + 1, 0), position, slots,
                   [&](int64_t /*position*/, int64_t slot, int64_t count) {
                     mask.fill(row * slots + slot, row * slots + slot + count, 0);
                   });
  }

  void read_outputs(const StaticShape& shape, const Span& span, Outputs outputs) const {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const int64_t start = start_of_rows(interface_.outputs[i], shape, span);
      outputs_[i].read(start, outputs[i]);
    }
  }

  std::shared_ptr<GraphHost> host_;
  uint64_t restarts_ = 0;
  int64_t long_after_ = Rope::never;
  StaticInterface interface_;
  std::vector<std::string> session_ports_;
  PortBuffers buffers_;
  std::vector<StaticShape> shapes_;
  std::vector<std::vector<BoundGraph>> graphs_;  // For each shape, its shards.

  // Views of those buffers, so that a call looks nothing up.
  std::vector<PortNumbers> inputs_;
  std::vector<PortNumbers> outputs_;
  std::vector<Table> tables_;
  std::vector<std::span<int32_t>> window_rows_;
  PortNumbers cache_mask_;
  PortNumbers real_rows_;
  std::map<int64_t, RingMask> ring_masks_;  // By window.
  std::span<int32_t> last_row_;
  std::vector<float> rope_row_;
};

}  // namespace

std::unique_ptr<Stage> make_static_stage(StaticInterface interface, std::vector<StaticVariant> variants,
                                         int64_t context, std::shared_ptr<GraphHost> host) {
  return std::make_unique<StaticStage>(std::move(interface), std::move(variants), context, std::move(host));
}

}  // namespace sixfold
