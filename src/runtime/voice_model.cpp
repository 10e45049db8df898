#include "runtime/voice_model.h"

#include <algorithm>
#include <charconv>

#include "media/resampler.h"
#include "runtime/memory_fit.h"
#include "runtime/noise.h"

namespace sixfold {
namespace {

double read_scale(const JsonField& field, double fallback, double least) {
  const double value = field.number_or(fallback);
  if (!(value >= least && value <= 10)) field.fail(cat("is not from ", least, " to 10"));
  return value;
}

}  // namespace

VoiceSettings VoiceSettings::read(const JsonField& json) {
  const JsonField inference = json["inference"];
  VoiceSettings settings{
      .phonemes = PhonemeSettings::read(json),
      .sample_rate =
          static_cast<int>(json["audio"]["sample_rate"].integer(lowest_sample_rate, highest_sample_rate)),
      .language = json["language"]["code"].string_or(json["espeak"]["voice"].string_or("")),
      .length_scale = read_scale(inference["length_scale"], 1, 0.1),
      .noise = read_scale(inference["noise_scale"], 0.667, 0),
      .duration_noise = read_scale(inference["noise_w"], 0.8, 0),
      .default_speaker = json["default_speaker_id"].integer_or(0)};
  if (json["speaker_id_map"].present())
    for (const auto& [name, number] : json["speaker_id_map"].members())
      settings.speakers[name] = number.integer();
  return settings;
}

VoicePorts VoicePorts::from_json(const JsonField& json) {
  return {json["inputs"].integers(1, 1 << 16), json["reach"].integer(0, 1 << 12)};
}

Json VoicePorts::to_json() const { return Json::object({{"inputs", inputs}, {"reach", reach}}); }

EncoderPorts VoicePorts::ports(int64_t width) const {
  return {.inputs = inputs.size(),
          .width = width,
          .sample = [widths = inputs](int64_t rows, uint32_t seed, InputRows& all) {
            Noise noise(seed);
            for (size_t input = 0; input < widths.size(); ++input)
              for (int64_t i = 0; i < rows * widths[input]; ++i) all[input].push_back(noise.next() / 2);
          }};
}

int64_t VoicePorts::first_window() const {
  int64_t rows = 64;
  while (rows < 4 * reach) rows *= 2;
  return rows;
}

std::shared_ptr<VoiceModel> VoiceModel::load(const Bundle& bundle, RunOptions options,
                                             const Observer& observer) {
  require_task(bundle, task::text_to_speech);
  const Device device = device_for_bundle(bundle, options.device);
  if (device == Device::npu && options.load.npus.count > 1)
    observer.notice(cat("A voice runs on one NPU, so this uses NPU ", options.load.npus.first, " alone"));
  options.load.npus = {.first = options.load.npus.first};
  const StoredStage text = fit_in_memory(bundle, device, options, observer);
  Stages stages;
  for (size_t index = 0; index < stages.size(); ++index) {
    const JsonField own = bundle.manifest()["stages"][voice_stages.at(index)];
    const VoicePorts ports = VoicePorts::from_json(own["settings"]);
    const StoredStage stored =
        index == 0 ? text : StoredStage{bundle, own, own["context"].integer(ports.first_window(), 1 << 16)};
    stages.at(index) = {ports, Encoder::load(device, stored, ports.ports(own["width"].integer(1, 1 << 16)),
                                             options, observer)};
  }
  return std::make_shared<VoiceModel>(
      VoiceSettings::read(
          JsonField::read(bundle.file(voice_file), Code::bad_bundle, std::string(Bundle::damage_remedy))),
      tables_of(bundle, text.description), std::move(stages),
      bundle.manifest()["files"][lexicon_file].present() ? bundle.file(lexicon_file) : Path(),
      Code::bad_bundle);
}

VoiceModel::VoiceModel(VoiceSettings settings, const FindTable& tables, Stages stages, Path lexicon,
                       Code damage)
    : settings_(std::move(settings)), stages_(std::move(stages)), lexicon_(std::move(lexicon)) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (holds) return;
    throw Error(damage, {.cause = cat("the voice's parts do not belong together: ", problem),
                         .remedy = damage == Code::bad_bundle
                                       ? std::string(Bundle::damage_remedy)
                                       : "get its ONNX file and its JSON file from one place"});
  };
  const std::optional<EmbeddingTable> embeddings = tables(embedding_tensor),
                                      speakers = tables(speaker_tensor);
  require(embeddings.has_value(), "it has no table of phonemes");
  const auto takes = [&](const Stage& stage, std::vector<int64_t> widths) {
    if (speakers) widths.push_back(speakers->width);
    return stage.ports.inputs == widths && stage.encoder->rules().group == 1;
  };
  const int64_t channels = flow().encoder->width();
  require(takes(text(), {embeddings.value().width, 2}) && takes(flow(), {channels}) &&
              takes(vocoder(), {channels}) && text().encoder->width() == 2 * channels + 1,
          "their widths differ");
  embeddings_ = embeddings.value().read_all();
  if (speakers) speakers_ = speakers->read_all();
  for (const auto& [phoneme, ids] : settings_.phonemes.ids)
    require(std::ranges::all_of(ids, [&](int32_t id) { return id < symbol_count(); }),
            cat("its phoneme_id_map goes past its ", symbol_count(), " embeddings"));
  const auto is_speaker = [&](int64_t number) { return number >= 0 && number < speaker_count(); };
  require(is_speaker(settings_.default_speaker) &&
              std::ranges::all_of(settings_.speakers,
                                  [&](const auto& named) { return is_speaker(named.second); }),
          cat("its speaker_id_map goes past its ", speaker_count(), " speakers"));
}

std::span<const float> VoiceModel::embedding(int32_t id) const {
  const int64_t width = text().ports.inputs[0];
  return std::span(embeddings_).subspan(id * width, width);
}

int64_t VoiceModel::speaker_count() const {
  return speakers_.empty() ? 1 : std::ssize(speakers_) / text().ports.inputs.back();
}

// A name comes first, though some are numbers themselves.
std::span<const float> VoiceModel::speaker(std::string_view name) const {
  int64_t number = settings_.default_speaker;
  if (const auto named = settings_.speakers.find(std::string(name)); named != settings_.speakers.end()) {
    number = named->second;
  } else if (!name.empty()) {
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error != std::errc() || end != name.data() + name.size()) number = -1;
  }
  if (number >= 0 && number < speaker_count()) {
    const size_t width = speakers_.size() / speaker_count();
    return std::span(speakers_).subspan(number * width, width);
  }
  std::vector<std::string> names;
  for (const auto& [known, unused] : settings_.speakers)
    if (names.size() < 8) names.push_back(known);
  throw Error(
      Code::invalid_argument,
      {.cause = cat("the voice has no speaker ", quote(name)),
       .remedy = speaker_count() == 1 ? "name none, as it has only one"
                                      : cat("choose a number from 0 to ", speaker_count() - 1,
                                            names.empty() ? "" : cat(", or a name such as ", join(names)))});
}

}  // namespace sixfold
