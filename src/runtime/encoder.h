#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/run_options.h"

namespace sixfold {

using InputRows = std::vector<std::vector<float>>;  // For each of a graph's inputs.

// The host's side of what an encoder takes and gives.
struct EncoderPorts {
  size_t inputs = 1;
  int64_t width = 0;  // Of a row of the results.
  // Appends made-up rows that are like real ones, the same for a seed on every machine.
  std::function<void(int64_t rows, uint32_t seed, InputRows& inputs)> sample;
};

// An encoder's stage, fed in calls that suit it. Several threads may share one; their calls take turns.
class Encoder {
 public:
  // These two run during a call's turn, and are given an index into the sequences.
  using AppendRows = std::function<void(size_t index, InputRows& inputs)>;
  using TakeResult = std::function<void(size_t index, std::span<const float> result)>;
  // Before each call, with the sequences done so far. It may throw.
  using Report = std::function<void(size_t done)>;

  Encoder(Device device, std::unique_ptr<EncoderStage> stage, EncoderPorts ports);
  // On the first NPU that the options name, if any.
  static std::unique_ptr<Encoder> load(Device device, const StoredStage& stage, EncoderPorts ports,
                                       RunOptions options, const Observer& observer);

  Device device() const { return device_; }
  int64_t context() const { return stage_->context(); }
  int64_t width() const { return ports_.width; }
  const SequenceRules& rules() const { return stage_->rules(); }

  // In an order of its own choosing. A call is made again if the device restarts under it. Throws if a
  // result is not finite.
  void run(std::span<const Sequence> sequences, const AppendRows& append, const TakeResult& take,
           const Report& report = {});
  // The results for samples whose seeds are their indices, one after another.
  std::vector<float> run_samples(std::span<const Sequence> sequences, const Report& report = {});

 private:
  void call(std::span<const Sequence> sequences);

  Device device_;
  std::unique_ptr<EncoderStage> stage_;
  EncoderPorts ports_;
  std::mutex turn_;
  InputRows inputs_;
  std::vector<float> results_;
};

// The distance between two rows of results, as a share of the second's length. A lone score counts as at
// least 1 long.
double result_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace sixfold
