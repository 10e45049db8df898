#pragma once

#include <algorithm>

#include "compiler/source.h"
#include "models/encoders.h"
#include "runtime/sentence_model.h"
#include "runtime/speech_model.h"
#include "runtime/vision_model.h"
#include "runtime/voice_model.h"

namespace sixfold {

// What a checkpoint is for, by its config.json and the files of sentence-transformers.
Task find_task(const Path& folder);
struct CheckpointLocation;
Task find_task(const CheckpointLocation& checkpoint);  // Even of a fine-tune that is not merged yet.
inline bool encodes_text(Task task) { return task == Task::embedding || task == Task::reranking; }
std::string_view name_of(Task task);  // As in a manifest.

// Whether it is of a family that sees pictures, and has the processor's settings that say how.
bool has_vision(const Path& folder);

// A checkpoint's text encoder, vision tower or audio encoder, or a stage of a voice, opened and described as
// a graph.
class EncoderSource {
 public:
  static constexpr std::string_view text_stage = "encoder", vision_stage = "vision", audio_stage = "audio";

  // `context` is for text, and 0 takes the model's own length, up to `longest_default`.
  EncoderSource(const Path& folder, std::string_view stage, WeightFormat format, int64_t context = 0,
                int64_t longest_default = INT64_MAX);
  EncoderSource(const EncoderSource&) = delete;
  EncoderSource& operator=(const EncoderSource&) = delete;

  const Checkpoint& checkpoint() const { return checkpoint_; }
  const EncoderModel& model() const { return *model_; }
  StageSource stage() const { return {name_, model_->graph, *weights_, context_}; }
  void set_context(int64_t context) { context_ = context; }
  const Json& settings() const { return settings_; }  // Of its sentences, pictures or frames.
  int64_t width() const;                              // Of a row of its results.

  // Only a table of words is large enough to be worth rounding.
  Matrix table(const std::string& name) const;
  FindTable tables() const;
  bool is_of_voice() const { return std::ranges::count(voice_stages, name_) > 0; }
  VoicePorts voice_ports() const { return VoicePorts::from_json(settings_field()); }

  // The first runs a stage of its graph, and the others the reference back end. None may outlive this.
  std::unique_ptr<Encoder> encoder(Device device, std::unique_ptr<EncoderStage> stage) const;
  std::unique_ptr<Encoder> reference_encoder(int threads, reference::WatchValues watch = {}) const;
  std::unique_ptr<SentenceModel> reference_sentences(int threads) const;
  std::unique_ptr<VisionModel> reference_vision(int threads) const;
  std::shared_ptr<SpeechModel> reference_speech(const DecoderSource& decoder, int threads) const;

 private:
  void describe_text(int64_t context, int64_t longest_default);
  void describe_vision();
  void describe_audio();
  void describe_voice(int64_t context);
  JsonField settings_field() const;
  const TokenRows& token_rows() const;
  PatchRows patch_rows() const;
  FrameRows frame_rows() const { return {settings_field(), tables()}; }
  EncoderPorts ports() const;

  Checkpoint checkpoint_;
  std::string name_;
  std::unique_ptr<EncoderModel> model_;
  std::unique_ptr<Weights> weights_;
  Json settings_;
  int64_t context_ = 0;
  mutable std::unique_ptr<TokenRows> token_rows_;  // Made when first needed, as its table is large.
};

}  // namespace sixfold
