#include "backend/pipeline.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>

namespace sixfold {
namespace {

// The parts all work at once for 4 of every 5 calls or more, and a prompt can be cancelled between steps.
constexpr int64_t chunks_for_each_part = 4;

// A step of several chunks has to commit all but the last in the parts. They are taken back unless the step
// is kept.
class PipelineSession final : public Session {
 public:
  explicit PipelineSession(std::span<const PipelinePart> parts) : before_step_(parts.size()) {
    for (const PipelinePart& part : parts) parts_.push_back(part.stage->new_session());
  }

  Session& part(size_t index) { return *parts_[index]; }

  void begin_step(bool has_several_chunks) {
    take_back();
    if (has_several_chunks) snapshot_parts();
  }

  void start_long() override {
    take_back();
    Session::start_long();
    for (const auto& part : parts_) part->start_long();
  }

  bool needs_snapshots() override { return std::ranges::any_of(parts_, &Session::needs_snapshots); }

  void snapshot_into(Snapshot& reused) override {
    take_back();
    snapshot_parts();
    Session::snapshot_into(reused);
    if (std::ranges::all_of(before_step_, [](const Snapshot& part) { return part.windows.empty(); })) return;
    for (const Snapshot& part : before_step_) {  // Each one's size, and then its bytes.
      const size_t size = part.windows.size();
      for (const auto bytes : {std::as_bytes(std::span<const size_t>(&size, 1)), std::span(part.windows)})
        reused.windows.insert(reused.windows.end(), bytes.begin(), bytes.end());
    }
  }

  void restore(const Snapshot& snapshot) override {
    take_back();
    std::span<const std::byte> rest = snapshot.windows;
    const auto take = [&](size_t size) {
      ensure(rest.size() >= size, "a snapshot can only take its own session back");
      return std::exchange(rest, rest.subspan(size)).first(size);
    };
    for (size_t i = 0; i < parts_.size(); ++i) {
      size_t size = 0;
      if (!snapshot.windows.empty()) std::memcpy(&size, take(sizeof(size)).data(), sizeof(size));
      const std::span<const std::byte> bytes = take(size);
      Snapshot& part = before_step_[i];
      part.position = snapshot.position;
      part.windows.assign(bytes.begin(), bytes.end());
      parts_[i]->restore(part);
    }
    Session::restore({.position = snapshot.position});
  }

  bool can_rewind_to(int64_t position) override {
    take_back();
    return std::ranges::all_of(parts_, [&](const auto& part) { return part->can_rewind_to(position); });
  }

  void rewind_to(int64_t position) override {
    Session::rewind_to(position);
    for (const auto& part : parts_) part->rewind_to(position);
  }

 private:
  void keep(int64_t rows) override {
    for (const auto& part : parts_) part->commit(position() + rows - part->position());
  }
  std::span<std::byte> windows() override { return {}; }

  void snapshot_parts() {
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i]->snapshot_into(before_step_[i]);
  }

  void take_back() {
    for (size_t i = 0; i < parts_.size(); ++i)
      if (parts_[i]->position() != position()) parts_[i]->restore(before_step_[i]);
  }

  std::vector<std::unique_ptr<Session>> parts_;
  std::vector<Snapshot> before_step_;
};

class Pipeline final : public Stage {
 public:
  explicit Pipeline(std::vector<PipelinePart> parts)
      : Stage(parts[0].stage->context()), parts_(std::move(parts)), carried_(parts_.size() - 1) {}

  int max_sessions() const override { return 1; }
  int64_t long_after() const override {
    int64_t length = Stage::long_after();
    for (const PipelinePart& part : parts_) length = std::min(length, part.stage->long_after());
    return length;
  }
  std::unique_ptr<Session> new_session() override { return std::make_unique<PipelineSession>(parts_); }

  int64_t next_rows(int64_t position, int64_t remaining, Wanted wanted) const override {
    const int64_t chunk = first().next_rows(position, remaining, wanted);
    if (wanted == Wanted::all) return chunk;
    return std::min(remaining, chunk * chunks_for_each_part * std::ssize(parts_));
  }

  double relative_cost(int64_t position, int64_t rows) const override {
    return first().relative_cost(position, rows);
  }

  uint64_t restarts() const override {
    uint64_t total = 0;
    for (const PipelinePart& part : parts_) total += part.stage->restarts();
    return total;
  }

 private:
  struct Chunk {
    int64_t first_row = 0;
    int64_t rows = 0;
  };
  struct Call {
    const Span& span;
    std::span<const float> input;
    Outputs outputs;

    PipelineSession& session() const { return static_cast<PipelineSession&>(*span.session); }
  };

  const Stage& first() const { return *parts_[0].stage; }

  void run(std::span<const Span> spans, Inputs inputs, Outputs outputs) override {
    const Call call{spans[0], inputs[0], outputs};
    divide(call.span);
    call.session().begin_step(chunks_.size() > 1);
    for (size_t round = 0; round + 1 < chunks_.size() + parts_.size(); ++round) {
      // Part p takes chunk round - p. Only a round with several parts at work starts threads.
      const size_t last = std::min(round, parts_.size() - 1);
      std::vector<std::future<void>> others;
      for (size_t part = round - std::min(round, chunks_.size() - 1); part < last; ++part)
        others.push_back(std::async(std::launch::async, [&, part] { run_chunk(call, part, round - part); }));
      run_chunk(call, last, round - last);
      for (std::future<void>& other : others) other.get();
    }
  }

  void divide(const Span& span) {
    chunks_.clear();
    for (int64_t done = 0; done < span.rows; done += chunks_.back().rows)
      chunks_.push_back(
          {done, span.wanted == Wanted::all || span.both_ways
                     ? span.rows
                     : first().next_rows(span.session->position() + done, span.rows - done, span.wanted)});
  }

  void run_chunk(const Call& call, size_t part, size_t index) {
    const auto [first_row, rows] = chunks_[index];
    const bool is_last_chunk = index + 1 == chunks_.size();
    const Span span{&call.session().part(part), rows, is_last_chunk ? call.span.wanted : Wanted::none,
                    call.span.both_ways};
    const size_t width = call.input.size() / call.span.rows;
    const std::span<const float> input =
        part == 0 ? call.input.subspan(first_row * width, rows * width) : carried_[part - 1][index % 2];
    std::span<float> output = is_last_chunk ? call.outputs[0] : std::span<float>();
    if (part < carried_.size()) {
      const StaticInterface::Rows& passed_on = parts_[part].output;
      std::vector<float>& values = carried_[part][index % 2];
      values.resize((passed_on.wanted_only ? span.wanted_rows() : rows) * passed_on.width);
      output = values;
    }
    parts_[part].stage->step({&span, 1}, {&input, 1}, {&output, 1});
    if (!is_last_chunk) span.session->commit(rows);
  }

  std::vector<PipelinePart> parts_;
  // From each part to the next, which reads one while the other is written. Floats hold every encoding
  // exactly.
  std::vector<std::array<std::vector<float>, 2>> carried_;
  std::vector<Chunk> chunks_;
};

}  // namespace

std::unique_ptr<Stage> make_pipeline(std::vector<PipelinePart> parts) {
  return std::make_unique<Pipeline>(std::move(parts));
}

}  // namespace sixfold
