#include "runtime/encoder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/qnn/api/failure.h"
#include "runtime/known_answer.h"

namespace sixfold {

Encoder::Encoder(Device device, std::unique_ptr<EncoderStage> stage, EncoderPorts ports)
    : device_(device), stage_(std::move(stage)), ports_(std::move(ports)), inputs_(ports_.inputs) {}

std::unique_ptr<Encoder> Encoder::load(Device device, const StoredStage& stage, EncoderPorts ports,
                                       RunOptions options, const Observer& observer) {
  options.load.npus = {.first = options.load.npus.first};
  auto encoder =
      std::make_unique<Encoder>(device, load_encoder_stage(device, stage, options.load), std::move(ports));
  if (device == Device::npu) check_known_answer(*encoder, stage, options, observer);
  qnn::pass_on_warnings(observer);
  return encoder;
}

void Encoder::run(std::span<const Sequence> sequences, const AppendRows& append, const TakeResult& take,
                  const Report& report) {
  std::vector<size_t> order(sequences.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return sequences[index].rows; });
  std::vector<Sequence> sorted;
  sorted.reserve(order.size());
  for (const size_t index : order) sorted.push_back(sequences[index]);

  for (size_t done = 0, count = 0; done < order.size(); done += count) {
    if (report) report(done);
    const std::scoped_lock lock(turn_);
    count = stage_->next_count(std::span(sorted).subspan(done));
    for (std::vector<float>& input : inputs_) input.clear();
    for (const size_t index : std::span(order).subspan(done, count)) append(index, inputs_);
    call(std::span(sorted).subspan(done, count));
    std::span<const float> rest = results_;
    for (const size_t index : std::span(order).subspan(done, count)) {
      const size_t size = rules().result_rows(sequences[index].rows) * width();
      take(index, std::exchange(rest, rest.subspan(size)).first(size));
    }
  }
}

std::vector<float> Encoder::run_samples(std::span<const Sequence> sequences, const Report& report) {
  std::vector<std::vector<float>> results(sequences.size());
  run(
      sequences,
      [&](size_t index, InputRows& inputs) {
        ports_.sample(sequences[index].rows, static_cast<uint32_t>(index), inputs);
      },
      [&](size_t index, std::span<const float> result) {
        results[index].assign(result.begin(), result.end());
      },
      report);
  std::vector<float> all;
  for (const std::vector<float>& result : results) all.insert(all.end(), result.begin(), result.end());
  return all;
}

void Encoder::call(std::span<const Sequence> sequences) {
  int64_t rows = 0;
  for (const Sequence& sequence : sequences) rows += rules().result_rows(sequence.rows);
  results_.resize(rows * width());
  const std::vector<std::span<const float>> inputs(inputs_.begin(), inputs_.end());
  try {
    stage_->encode(sequences, inputs, results_);
  } catch (const DeviceRestarted&) {
    stage_->encode(sequences, inputs, results_);
  }
  if (std::ranges::all_of(results_, [](float value) { return std::isfinite(value); })) return;
  throw Error(Code::numeric,
              {.cause = cat("the encoder gave numbers that are not finite on ", name_of(device_)),
               .remedy = device_ == Device::reference
                             ? "the checkpoint's weights overflow even fp32; get a sound copy"
                             : "its activations may overflow fp16: try --device reference, and if that "
                               "works, report the model to us"});
}

double result_error(std::span<const float> actual, std::span<const float> expected) {
  double distance = 0, length = 1e-12;
  for (size_t i = 0; i < actual.size(); ++i) {
    distance += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    length += std::pow(static_cast<double>(expected[i]), 2);
  }
  if (expected.size() == 1) length = std::max(length, 1.0);
  return std::isfinite(distance) ? std::sqrt(distance / length) : INFINITY;
}

}  // namespace sixfold
