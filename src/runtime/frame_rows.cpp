#include "runtime/frame_rows.h"

#include <random>

namespace sixfold {

FrameRows::FrameRows(const JsonField& settings, const FindTable& find)
    : mel_{.sample_rate = static_cast<int>(settings["sample_rate"].integer(8000, 48000)),
           .bins = settings["bins"].integer(1, 1024),
           .fft_size = settings["fft_size"].integer(16, 4096),
           .hop = settings["hop"].integer(16, 4096),
           .frames = settings["frames"].integer(100, 1 << 16)} {
  const std::optional<EmbeddingTable> table = find(position_tensor);
  if (!table || mel_.frames % table->vocabulary != 0)
    throw Error(Code::bad_bundle, {.cause = "the bundle has no sound table of its frames' positions",
                                   .remedy = std::string(Bundle::damage_remedy)});
  rows_ = table->vocabulary;
  positions_ = std::make_shared<const std::vector<float>>(table->read_all());
}

Json FrameRows::describe(const MelSettings& mel) {
  return Json::object({{"sample_rate", mel.sample_rate},
                       {"bins", mel.bins},
                       {"fft_size", mel.fft_size},
                       {"hop", mel.hop},
                       {"frames", mel.frames}});
}

void FrameRows::append(std::span<const float> features, InputRows& inputs) const {
  inputs[0].insert(inputs[0].end(), features.begin(), features.end());
  inputs[1].insert(inputs[1].end(), positions_->begin(), positions_->end());
}

EncoderPorts FrameRows::ports(int64_t width) const {
  return {.inputs = 2,
          .width = width,
          .sample = [own = *this](int64_t /*rows*/, uint32_t seed, InputRows& inputs) {
            // Each bin drifts, within the range of real features.
            std::minstd_rand random(seed + 1);
            std::vector<float> features(own.mel_.frames * own.mel_.bins);
            for (int64_t i = 0; i < std::ssize(features); ++i)
              features[i] = (i < own.mel_.bins ? 0 : 0.9F * features[i - own.mel_.bins]) +
                            (static_cast<float>(random() % 1024) - 512) / 2048;
            own.append(features, inputs);
          }};
}

}  // namespace sixfold
