#include "compiler/encoder_source.h"

#include <algorithm>
#include <array>

#include "bundle/task.h"
#include "checkpoint/voice_files.h"
#include "compiler/locate.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

// As sentence-transformers takes it.
int64_t own_length(const Path& folder, const JsonField& named, int64_t limit) {
  const double length =
      named.present()
          ? static_cast<double>(read_size(named))
          : read_positive(read_settings(folder, "tokenizer_config.json")["model_max_length"], 1e30);
  return static_cast<int64_t>(std::clamp(length, 1.0, static_cast<double>(limit)));
}

// sentence-transformers 6 can put each text into a chat template, or tokenise it in other ways.
void require_plain_texts(const JsonField& file) {
  for (const JsonField& setting : {file["modality_config"]["message"], file["query_length"],
                                   file["document_length"], file["query_expansion"]})
    require_one_of(setting, Json::Array(1));
  require_one_of(file["processing_kwargs"], Json::Array(1, Json::object()));
  require_one_of(file["transformer_task"], {"feature-extraction", "sequence-classification"});
}

bool applies_sigmoid(const JsonField& config, const JsonField& settings) {
  const JsonField named = settings["activation_fn"]
                              .or_else(config["sentence_transformers"]["activation_fn"])
                              .or_else(config["sbert_ce_default_activation_function"]);
  constexpr std::string_view usual = "torch.nn.modules.activation.Sigmoid";
  require_one_of(named, {usual, "torch.nn.modules.linear.Identity"});
  return named.string_or(usual) == usual;
}

void read_prompts(const JsonField& file, SentenceSettings& settings) {
  if (file["prompts"].present())
    for (const auto& [name, text] : file["prompts"].members()) settings.prompts[name] = text.string_or("");
  settings.default_prompt = file["default_prompt_name"].string_or("");
  if (!settings.default_prompt.empty() && !settings.prompts.contains(settings.default_prompt))
    file["default_prompt_name"].fail("is not among the prompts");
}

Task task_by_modules(const Path& folder, Task usual) {
  if (std::ranges::count(read_sentence_modules(folder), "Pooling", &SentenceModule::kind) == 0) return usual;
  return read_settings(folder, sentence_settings_file)["model_type"].string_or("") == "CrossEncoder"
             ? Task::reranking
             : Task::embedding;
}

}  // namespace

Task find_task(const Path& folder) {
  return is_voice_file(folder) ? Task::synthesis
                               : task_by_modules(folder, task_of(Checkpoint(folder).config()));
}

Task find_task(const CheckpointLocation& checkpoint) {
  const Task task = find_task(checkpoint.folder);
  return checkpoint.fine_tune ? task_by_modules(checkpoint.fine_tune->adapter, task) : task;
}

std::string_view name_of(Task task) {
  return std::array{task::text_generation, task::embedding, task::reranking, task::speech_to_text,
                    task::text_to_speech}
      .at(static_cast<size_t>(task));
}

bool has_vision(const Path& folder) {
  const JsonField config = read_settings(folder, "config.json");
  return find_family(config).describe_vision != nullptr && config["vision_config"].present() &&
         read_image_processor(folder).present();
}

EncoderSource::EncoderSource(const Path& folder, std::string_view stage, WeightFormat format, int64_t context,
                             int64_t longest_default)
    : checkpoint_(folder), name_(stage) {
  if (stage == vision_stage) {
    describe_vision();
  } else if (stage == audio_stage) {
    describe_audio();
  } else if (is_of_voice()) {
    describe_voice(context);
  } else {
    describe_text(context, longest_default);
  }
  weights_ = std::make_unique<Weights>(model_->weights, format);
}

void EncoderSource::describe_text(int64_t context, int64_t longest_default) {
  const Path& folder = checkpoint_.folder();
  const Task task = find_task(folder);
  const JsonField tokenising = read_sentence_length(folder);
  require_plain_texts(tokenising);
  const TextEncoderModel model =
      describe_text_encoder(checkpoint_.config(), checkpoint_, task, read_sentence_modules(folder));
  model_ = std::make_unique<EncoderModel>(static_cast<const EncoderModel&>(model));
  const int64_t length = own_length(folder, tokenising["max_seq_length"], model.context_limit);
  context_ = choose_context(context, std::min(length, longest_default), model.context_limit);
  const JsonField file = read_settings(folder, sentence_settings_file);
  SentenceSettings settings{
      .width = width(),
      .dimensions = std::min(read_size(file["truncate_dim"], width()), width()),
      .is_normalised = model.is_normalised,
      .applies_sigmoid = task == Task::reranking && applies_sigmoid(checkpoint_.config(), file),
      .lowers_case = tokenising["do_lower_case"].boolean_or(false),
      .pools_prompt = model.pools_prompt,
      .padding = model.padding};
  read_prompts(file, settings);
  settings_ = settings.to_json();
}

void EncoderSource::describe_vision() {
  const Path& folder = checkpoint_.folder();
  const VisionEncoderModel model = describe_vision_encoder(
      {checkpoint_.config(), read_image_processor(folder), read_settings(folder, "tokenizer_config.json")},
      checkpoint_);
  model_ = std::make_unique<EncoderModel>(static_cast<const EncoderModel&>(model));
  context_ = model.context_limit;
  settings_ = model.settings.to_json();
}

void EncoderSource::describe_audio() {
  const AudioEncoderModel model = describe_audio_encoder(
      {checkpoint_.config(), read_feature_extractor(checkpoint_.folder())}, checkpoint_);
  model_ = std::make_unique<EncoderModel>(static_cast<const EncoderModel&>(model));
  context_ = model.context_limit;
  settings_ = FrameRows::describe(model.mel);
}

void EncoderSource::describe_voice(int64_t context) {
  model_ = std::make_unique<EncoderModel>(describe_voice_stage(checkpoint_, name_));
  const Graph& graph = model_->graph;
  VoicePorts ports{.reach = name_ == voice_stages[0] ? 0 : find_reach(graph)};
  for (const NodeId input : graph.inputs()) ports.inputs.push_back(row_size(graph[input].shape));
  context_ = context > 0 ? context : ports.first_window();
  settings_ = ports.to_json();
}

int64_t EncoderSource::width() const {
  return row_size(model_->graph[model_->graph.outputs()[0].node].shape);
}

Matrix EncoderSource::table(const std::string& name) const {
  return weights_->round_to_nearest(model_->tables.at(name),
                                    name == embedding_tensor ? weights_->format() : WeightFormat::f32);
}

FindTable EncoderSource::tables() const {
  return [this](std::string_view name) -> std::optional<EmbeddingTable> {
    if (!model_->tables.contains(std::string(name))) return std::nullopt;
    return EmbeddingTable::in_memory(table(std::string(name)));
  };
}

JsonField EncoderSource::settings_field() const { return {settings_, name_, Code::internal, ""}; }

const TokenRows& EncoderSource::token_rows() const {
  if (!token_rows_)
    token_rows_ =
        std::make_unique<TokenRows>(tables(), SentenceSettings::from_json(settings_field()).padding);
  return *token_rows_;
}

PatchRows EncoderSource::patch_rows() const {
  return {PictureSettings::from_json(settings_field()), tables()};
}

EncoderPorts EncoderSource::ports() const {
  if (is_of_voice()) return voice_ports().ports(width());
  if (name_ == audio_stage) return frame_rows().ports(width());
  return name_ == vision_stage ? patch_rows().ports(width()) : token_rows().ports(width());
}

std::unique_ptr<Encoder> EncoderSource::encoder(Device device, std::unique_ptr<EncoderStage> stage) const {
  return std::make_unique<Encoder>(device, std::move(stage), ports());
}

std::unique_ptr<Encoder> EncoderSource::reference_encoder(int threads, reference::WatchValues watch) const {
  return encoder(Device::reference, reference::interpret_encoder(stage(), threads, std::move(watch)));
}

std::unique_ptr<SentenceModel> EncoderSource::reference_sentences(int threads) const {
  return std::make_unique<SentenceModel>(checkpoint_.folder(), SentenceSettings::from_json(settings_field()),
                                         token_rows(), reference_encoder(threads));
}

std::unique_ptr<VisionModel> EncoderSource::reference_vision(int threads) const {
  return std::make_unique<VisionModel>(patch_rows(), reference_encoder(threads));
}

std::shared_ptr<SpeechModel> EncoderSource::reference_speech(const DecoderSource& decoder,
                                                             int threads) const {
  return std::make_shared<SpeechModel>(checkpoint_.folder(), frame_rows(), reference_encoder(threads),
                                       decoder.reference_decoder(threads));
}

}  // namespace sixfold
