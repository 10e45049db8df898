#pragma once

#include "backend/stage.h"
#include "graph/sequence.h"

namespace sixfold {

// An encoder's graph, loaded on a device. One thread at a time may use it.
class EncoderStage {
 public:
  EncoderStage(SequenceRules rules, int64_t context) : rules_(rules), context_(context) {}
  EncoderStage(const EncoderStage&) = delete;
  EncoderStage& operator=(const EncoderStage&) = delete;
  virtual ~EncoderStage() = default;

  const SequenceRules& rules() const { return rules_; }
  int64_t context() const { return context_; }  // The most rows of a sequence.

  // How many of these sequences, which are sorted with the longest first, the next call should take. At
  // least 1.
  virtual size_t next_count(std::span<const Sequence> sequences) const = 0;

  // The sequences' rows lie one after another, and so do their results. No result depends on another
  // sequence.
  void encode(std::span<const Sequence> sequences, Inputs inputs, std::span<float> output);

 protected:
  virtual void run(std::span<const Sequence> sequences, Inputs inputs, std::span<float> output) = 0;

 private:
  SequenceRules rules_;
  int64_t context_;
};

}  // namespace sixfold
