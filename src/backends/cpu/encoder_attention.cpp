#include "backends/cpu/encoder_attention.h"

#include <cstring>

namespace sixfold::cpu {
namespace {

constexpr int64_t queries_per_tile = 24;
constexpr int64_t queries_per_task = 22 * queries_per_tile;  // Packing then takes a few hundredths of a task.
constexpr int64_t half_bytes = sizeof(Half);

// A task's memory, in floats.
struct Layout {
  Layout(int64_t rows, int64_t head_size)
      : positions(round_up(rows, panel_width)),
        channels(round_up(head_size, panel_width)),
        score_stride(positions | panel_width) {}

  int64_t matrix_floats() const { return positions * channels / 2; }
  int64_t floats() const { return 2 * matrix_floats() + queries_per_tile * (score_stride + channels); }

  int64_t positions;
  int64_t channels;
  int64_t score_stride;  // An odd number of cache lines.
};

int64_t count_thread_floats(const Plan& plan) {
  int64_t floats = 1;
  for (const Step& step : plan.steps)
    if (const auto* attention = std::get_if<EncoderAttention>(&step))
      floats = std::max(floats, Layout(plan.rows, attention->head_size).floats());
  return floats;
}

}  // namespace

class EncoderAttentionRunner::Task {
 public:
  Task(const EncoderAttentionRunner& runner, const EncoderAttention& step, const Stretch& stretch, int thread)
      : runner_(runner), step_(step), stretch_(stretch), size_(step.head_size), layout_(stretch.rows, size_) {
    float* memory = runner.scratch_.as<float>() + thread * runner.thread_floats_;
    keys_ = reinterpret_cast<Half*>(memory);
    values_ = reinterpret_cast<Half*>(memory + layout_.matrix_floats());
    scores_ = {memory + 2 * layout_.matrix_floats(), layout_.score_stride};
    sums_ = {scores_[queries_per_tile], layout_.channels};
  }

  void run(int64_t key_head) const {
    pack(key_head);
    const int64_t group = step_.queries.width / step_.keys.width;
    for (int64_t head = key_head * group; head < (key_head + 1) * group; ++head)
      for (int64_t first = stretch_.first; first < stretch_.end; first += queries_per_tile)
        attend(head, first, std::min(queries_per_tile, stretch_.end - first));
  }

 private:
  Rows<float> rows_of(View view, int64_t head) const {
    return runner_.arena_.rows(view).from(stretch_.start, head * size_);
  }

  // The keys take the scale. Lanes that only fill a panel give sums that nothing reads.
  void pack(int64_t head) const {
    const Rows<const float> keys = rows_of(step_.keys, head), values = rows_of(step_.values, head);
    const std::span<float> block(sums_[0], size_ * panel_width);
    for (int64_t first = 0; first < stretch_.rows; first += panel_width) {
      for (int64_t lane = 0; lane < panel_width; ++lane) {
        const float* key = keys[std::min(first + lane, stretch_.rows - 1)];
        for (int64_t i = 0; i < size_; ++i) block[i * panel_width + lane] = key[i] * step_.scale;
      }
      float_to_half(block, {keys_ + first * size_, block.size()});
    }
    const std::span<Half> row(reinterpret_cast<Half*>(sums_[0]), layout_.channels);
    std::ranges::fill(row, 0);
    for (int64_t position = 0; position < stretch_.rows; ++position) {
      float_to_half({values[position], values[position] + size_}, row.first(size_));
      for (int64_t first = 0; first < size_; first += panel_width)
        std::memcpy(values_ + first * layout_.positions + position * panel_width, &row[first],
                    panel_width * half_bytes);
    }
  }

  void attend(int64_t head, int64_t first, int64_t count) const {
    const Kernels& kernels = runner_.kernels_;
    const Sight& sight = step_.sight;
    const int64_t from = sight.first_seen(first), to = sight.end_seen(first + count - 1, stretch_.rows);
    const int64_t panel = from / panel_width;
    const Panels keys{{reinterpret_cast<const std::byte*>(keys_ + panel * panel_width * size_),
                       size_ * panel_width * half_bytes},
                      nullptr,
                      divide_up(to, panel_width) - panel,
                      size_};
    kernels.linear_f16(rows_of(step_.queries, head).from(first), count, keys,
                       scores_.from(0, panel * panel_width), /*resume=*/false);

    float totals[queries_per_tile];
    for (int64_t query = 0; query < count; ++query) {
      float* scores = scores_[query];
      const int64_t start = sight.first_seen(first + query),
                    end = sight.end_seen(first + query, stretch_.rows);
      if (step_.bias >= 0)
        DistanceBias(runner_.biases_[step_.bias], step_.queries.width / size_, head)
            .add_to({scores + start, scores + end}, first + query, start);
      totals[query] = kernels.exponentiate(scores + start, end - start).total;
      std::fill(scores + from, scores + start, 0.0F);
      std::fill(scores + end, scores + to, 0.0F);
    }

    const Panels values{{reinterpret_cast<const std::byte*>(values_ + from * panel_width),
                         layout_.positions * panel_width * half_bytes},
                        nullptr,
                        layout_.channels / panel_width,
                        to - from};
    kernels.linear_f16(scores_.from(0, from), count, values, sums_, /*resume=*/false);
    for (int64_t query = 0; query < count; ++query)
      std::transform(sums_[query], sums_[query] + size_, rows_of(step_.out, head)[first + query],
                     [scale = 1 / totals[query]](float x) { return x * scale; });
  }

  const EncoderAttentionRunner& runner_;
  const EncoderAttention& step_;
  Stretch stretch_;
  int64_t size_;
  Layout layout_;
  Half* keys_;    // A panel for each 16 positions.
  Half* values_;  // A panel for each 16 channels.
  Rows<float> scores_;
  Rows<float> sums_;
};

EncoderAttentionRunner::EncoderAttentionRunner(const StoredGraph& stored, const Plan& plan,
                                               const Kernels& kernels, const Arena& arena, int threads)
    : kernels_(kernels),
      arena_(arena),
      biases_(stored.graph().size()),
      thread_floats_(count_thread_floats(plan)),
      scratch_(threads * thread_floats_ * static_cast<int64_t>(sizeof(float))) {
  for (const Step& step : plan.steps)
    if (const auto* attention = std::get_if<EncoderAttention>(&step);
        attention != nullptr && attention->bias >= 0)
      biases_[attention->bias] = stored.floats(stored.graph()[attention->bias]);
}

void EncoderAttentionRunner::run(const EncoderAttention& step, const Call& call, ThreadPool& pool) {
  stretches_.clear();
  int64_t start = 0;
  for (const Sequence& sequence : call.sequences) {
    for (int64_t first = 0; first < sequence.rows; first += queries_per_task)
      stretches_.push_back({start, sequence.rows, first, std::min(first + queries_per_task, sequence.rows)});
    start += sequence.rows;
  }
  const int64_t heads = step.keys.width / step.head_size;
  pool.run(std::ssize(stretches_) * heads, [&](int64_t index, int thread) {
    Task(*this, step, stretches_[index / heads], thread).run(index % heads);
  });
}

}  // namespace sixfold::cpu
