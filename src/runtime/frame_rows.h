#pragma once

#include "media/mel.h"
#include "runtime/embedding_table.h"
#include "runtime/encoder.h"

namespace sixfold {

// The host's side of an audio encoder: its two inputs, for one window.
class FrameRows {
 public:
  // `settings` is what describe() gave.
  FrameRows(const JsonField& settings, const FindTable& find);
  static Json describe(const MelSettings& mel);

  const MelSettings& mel() const { return mel_; }
  int64_t rows() const { return rows_; }

  void append(std::span<const float> features, InputRows& inputs) const;
  EncoderPorts ports(int64_t width) const;

 private:
  MelSettings mel_;
  int64_t rows_ = 0;
  std::shared_ptr<const std::vector<float>> positions_;
};

}  // namespace sixfold
