#include "runtime/speech_model.h"

#include <array>

#include "bundle/task.h"

namespace sixfold {

std::shared_ptr<SpeechModel> SpeechModel::load(const Bundle& bundle, RunOptions options,
                                               const Observer& observer) {
  const Device device = device_for_bundle(bundle, options.device);
  if (device == Device::npu && options.load.npus.count > 1)
    observer.notice(
        cat("A model of speech runs on one NPU, so this uses NPU ", options.load.npus.first, " alone"));
  options.load.npus = {.first = options.load.npus.first};
  std::unique_ptr<Decoder> decoder = Decoder::load(bundle, options, observer, task::speech_to_text);
  const JsonField description = bundle.manifest()["stages"]["audio"];
  const FrameRows frames(description["settings"], tables_of(bundle, description));
  auto encoder = Encoder::load(device, {bundle, description, frames.rows()}, frames.ports(decoder->width()),
                               options, observer);
  return std::make_shared<SpeechModel>(bundle.folder(), frames, std::move(encoder), std::move(decoder));
}

SpeechModel::SpeechModel(const Path& folder, FrameRows frames, std::unique_ptr<Encoder> encoder,
                         std::unique_ptr<Decoder> decoder)
    : frames_(std::move(frames)),
      encoder_(std::move(encoder)),
      decoder_(std::move(decoder)),
      tokenizer_(folder),
      vocabulary_(tokenizer_),
      tokens_(folder, tokenizer_, decoder_->vocabulary()) {}

void SpeechModel::encode(std::span<const float> features,
                         const std::function<void(std::span<const float>)>& take) const {
  encoder_->run(
      std::array{Sequence{frames_.rows()}},
      [&](size_t /*index*/, InputRows& inputs) { frames_.append(features, inputs); },
      [&](size_t /*index*/, std::span<const float> states) { take(states); });
}

}  // namespace sixfold
