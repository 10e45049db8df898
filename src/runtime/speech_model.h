#pragma once

#include "runtime/decoder.h"
#include "runtime/frame_rows.h"
#include "text/speech_tokens.h"
#include "text/vocabulary.h"

namespace sixfold {

inline constexpr int64_t speech_lead_tokens = 3;  // The usual prompt: the start, a language and a task.

// A model that transcribes speech: an encoder of windows of audio, and a decoder whose memory is its result.
// Any number of threads may share it.
class SpeechModel {
 public:
  static std::shared_ptr<SpeechModel> load(const Bundle& bundle, RunOptions options,
                                           const Observer& observer);
  // `folder` has the tokenizer. The encoder has the ports of `frames`.
  SpeechModel(const Path& folder, FrameRows frames, std::unique_ptr<Encoder> encoder,
              std::unique_ptr<Decoder> decoder);

  Encoder& encoder() const { return *encoder_; }
  Decoder& decoder() const { return *decoder_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  const SpeechTokens& tokens() const { return tokens_; }

  const MelSettings& mel() const { return frames_.mel(); }
  int64_t window_samples() const { return mel().frames * mel().hop; }
  int64_t timestamp_samples() const { return window_samples() / frames_.rows(); }

  // Gives `take` the encoder's states for a window's features.
  void encode(std::span<const float> features, const std::function<void(std::span<const float>)>& take) const;

 private:
  FrameRows frames_;
  std::unique_ptr<Encoder> encoder_;
  std::unique_ptr<Decoder> decoder_;
  Tokenizer tokenizer_;
  Vocabulary vocabulary_;
  SpeechTokens tokens_;
};

}  // namespace sixfold
