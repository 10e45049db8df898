// A header-only C++17 wrapper of sixfold.h, which documents each call and option. Failures throw Error.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sixfold/sixfold.h"

namespace sixfold {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(sixfold_status status, std::string cause, std::string remedy)
      : std::runtime_error(cause + "; " + remedy),
        status_(status),
        cause_(std::move(cause)),
        remedy_(std::move(remedy)) {}

  sixfold_status status() const { return status_; }
  const std::string& cause() const { return cause_; }
  const std::string& remedy() const { return remedy_; }

 private:
  sixfold_status status_;
  std::string cause_;
  std::string remedy_;
};

struct Segment {
  std::string text;
  double start = 0, end = 0;
  std::string language;
  std::vector<int32_t> tokens;
  bool is_partial = false;
};

struct Sound {
  std::vector<float> samples;
  int64_t sample_rate = 0;
  std::string text, phonemes;
  std::vector<int32_t> ids;
  std::vector<int64_t> durations;
  bool is_first = false;
};

struct VoiceEvent {
  std::string type;
  double seconds = 0;
  std::string text;
  double answer_seconds = 0;
  double delay_ms = 0, pause_ms = 0, transcribe_ms = 0, generate_ms = 0, speak_ms = 0;
};

struct ToolCall {
  size_t index = 0;
  std::string name, arguments;
};

struct TokenScore {
  int32_t token = 0;
  std::string bytes;
  double log_probability = 0;
};

struct Pick {
  TokenScore picked;
  std::vector<TokenScore> likeliest;
};

// Returning false cancels. So does throwing, and the call then throws that same exception.
struct Callbacks {
  std::function<bool(std::string_view text)> on_text;
  std::function<bool(const sixfold_progress&)> on_progress;
  std::function<void(std::string_view message)> on_notice;
  std::function<bool(const Segment&)> on_segment;
  std::function<bool(const Sound&)> on_sound;
  std::function<bool(const VoiceEvent&)> on_voice_event;
  std::function<bool(std::string_view text)> on_reasoning;
  std::function<bool(const ToolCall& piece)> on_tool_call;
  std::function<bool(const Pick&)> on_pick;
};

struct ModelOptions {
  std::string device, target, quant, activations, qnn_dir, template_file;
  int64_t context = 0;
  int64_t threads = 0;
  int64_t compile_memory_mb = 0;
  std::string draft;
  std::string calibration_file, rounding, kv_cache, keep_wide;
  int64_t memory_mb = 0, extra_copies_mb = 0;
  std::string power;
  int64_t npu = 0, npus = 0;
  std::string placement;
  std::string artifacts_dir;
  std::string base;
  std::string task;
  bool text_only = false;
  bool no_download = false;
  int64_t sessions = 0;
};

// With no bytes, the file at the path is read.
struct Image {
  std::string path;
  std::string bytes = {};  // NOLINT(readability-redundant-member-init): so that it may be left out.
};

struct GenerateOptions {
  std::optional<int64_t> max_tokens;
  std::optional<double> temperature;
  std::optional<int64_t> top_k;
  std::optional<double> top_p, min_p, repetition_penalty, presence_penalty, frequency_penalty;
  std::optional<int64_t> seed;
  std::vector<std::string> stop;
  bool ignore_end_of_text = false;
  bool show_special_tokens = false;
  bool drop_oldest_turns = false;
  bool no_speculation = false;
  std::vector<Image> images;  // For chat_json() and complete().
  int64_t max_tiles = 0;
  bool parse_answer = false;
  bool one_tool_call = false;
  bool literal_messages = false;
  std::string json_schema, grammar, tool_choice, tool_name, suffix;
  std::optional<int64_t> log_probabilities;
  std::vector<sixfold_token_bias> biases;
};

struct Answer {
  std::string text;
  std::vector<int32_t> tokens;
  std::string stop_reason, stop_string;
  int64_t seed = 0, prompt_tokens = 0, reused_tokens = 0, dropped_messages = 0, decode_steps = 0;
  double prefill_ms = 0, decode_ms = 0;
  int64_t drafted_tokens = 0, accepted_tokens = 0, encoded_tiles = 0;
  std::string reasoning;
  int64_t reasoning_tokens = 0;
  std::vector<ToolCall> tool_calls;
};

struct Message {
  std::string role, content;
  std::vector<Image> images = {};  // NOLINT(readability-redundant-member-init): so that it may be left out.
};

struct EmbedOptions {
  std::optional<std::string> prompt_name, prefix;
  int64_t dimensions = 0;
  bool refuse_long_texts = false;
};

struct Embedding {
  std::vector<float> values;
  int64_t tokens = 0;
  bool truncated = false;
};

struct Score {
  float value = 0;
  int64_t tokens = 0;
  bool truncated = false;
};

// With no bytes, the file at the path is read.
struct Audio {
  std::string path;
  std::string bytes = {};  // NOLINT(readability-redundant-member-init): so that it may be left out.
};

struct TranscribeOptions {
  std::string language, prompt;
  int64_t partial_ms = 0;
  bool translate = false;
  bool no_timestamps = false;
};

struct SpeakOptions {
  double speed = 0;
  std::string speaker;
  std::optional<int64_t> seed;
  std::optional<double> noise, duration_noise;
  std::string phonemes;
};

struct VoiceSessionOptions {
  std::optional<std::string> system;
  int64_t pause_ms = 0;
  std::optional<bool> speech_interrupts;
  TranscribeOptions transcribe;
  GenerateOptions generate;
  SpeakOptions speak;
};

struct CompileOptions {
  bool verify = false;
  bool no_weight_sharing = false;
};

struct EstimateOptions {
  int64_t prompt_tokens = 0;
  double bandwidth_gb_s = 0, tops = 0;
};

struct VerifyOptions {
  std::string text, checkpoint, logits_file;
  int64_t tokens = 0;
  bool same_weights = false;
  std::string image_file;
  std::string audio_file;
};

struct BenchOptions {
  std::optional<int64_t> prompt_tokens, generated_tokens;
  int64_t depth = 0;
  int64_t repeats = 0;
  bool no_warm_up = false;
  bool with_cpu = false;
  std::string sensor, checkpoint;
};

struct SetupOptions {
  std::string platform, qairt, from, sha256;
  bool no_download = false;
};

struct DeployOptions {
  std::string ssh, serial, tools, folder;
};

namespace detail {

inline void check(sixfold_status status) {
  if (status != SIXFOLD_OK) throw Error(status, sixfold_error_cause(), sixfold_error_remedy());
}

// One C call with callbacks. Exceptions may not cross C, so the first is kept until the call has returned.
class Call {
 public:
  explicit Call(const Callbacks& callbacks) : callbacks_(callbacks) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Calls function(arguments..., callbacks, &result), and returns that result with its owner.
  template <class Result, class Function, class... Arguments>
  std::unique_ptr<Result, void (*)(Result*)> make(void (*release)(Result*), Function function,
                                                  Arguments... arguments) {
    std::unique_ptr<Result, void (*)(Result*)> result(nullptr, release);
    run([&](const sixfold_callbacks* table) {
      Result* raw = nullptr;
      const sixfold_status status = function(arguments..., table, &raw);
      result.reset(raw);
      return status;
    });
    return result;
  }

  // Calls function(arguments..., callbacks).
  template <class Function, class... Arguments>
  void run(Function function, Arguments... arguments) {
    const sixfold_callbacks table = {sizeof table, this,         on_progress, on_notice,
                                     on_text,      on_segment,   on_sound,    on_voice_event,
                                     on_reasoning, on_tool_call, on_pick};
    const sixfold_status status = function(arguments..., &table);
    if (thrown_) std::rethrow_exception(thrown_);
    check(status);
  }

 private:
  template <class Action>
  static bool relay(void* user, Action action) noexcept {
    auto& call = *static_cast<Call*>(user);
    try {
      return !call.thrown_ && action(call.callbacks_);
    } catch (...) {
      call.thrown_ = std::current_exception();
      return false;
    }
  }
  static bool on_progress(void* user, const sixfold_progress* progress) {
    return relay(user, [&](const Callbacks& to) { return !to.on_progress || to.on_progress(*progress); });
  }
  static bool on_text(void* user, const char* text, size_t size) {
    return relay(user, [&](const Callbacks& to) { return !to.on_text || to.on_text({text, size}); });
  }
  static bool on_segment(void* user, const sixfold_segment* s) {
    return relay(user, [&](const Callbacks& to) {
      return !to.on_segment || to.on_segment({s->text,
                                              s->start,
                                              s->end,
                                              s->language,
                                              {s->tokens, s->tokens + s->token_count},
                                              s->is_partial});
    });
  }
  static bool on_sound(void* user, const sixfold_sound* s) {
    return relay(user, [&](const Callbacks& to) {
      return !to.on_sound || to.on_sound({{s->samples, s->samples + s->count},
                                          s->sample_rate,
                                          s->text,
                                          s->phonemes,
                                          {s->ids, s->ids + s->id_count},
                                          {s->durations, s->durations + s->id_count},
                                          s->is_first});
    });
  }
  static bool on_voice_event(void* user, const sixfold_voice_event* e) {
    return relay(user, [&](const Callbacks& to) {
      return !to.on_voice_event ||
             to.on_voice_event({e->type, e->seconds, e->text, e->answer_seconds, e->delay_ms, e->pause_ms,
                                e->transcribe_ms, e->generate_ms, e->speak_ms});
    });
  }
  static bool on_reasoning(void* user, const char* text, size_t size) {
    return relay(user,
                 [&](const Callbacks& to) { return !to.on_reasoning || to.on_reasoning({text, size}); });
  }
  static bool on_tool_call(void* user, const sixfold_tool_call* c) {
    return relay(user, [&](const Callbacks& to) {
      return !to.on_tool_call || to.on_tool_call({c->index, c->name, c->arguments});
    });
  }
  static bool on_pick(void* user, const sixfold_pick* p) {
    return relay(user, [&](const Callbacks& to) {
      const auto own = [](const sixfold_token_score& s) {
        return TokenScore{s.token, {s.bytes, s.size}, s.log_probability};
      };
      Pick pick{own(p->picked), {}};
      for (size_t i = 0; i < p->likeliest_count; ++i) pick.likeliest.push_back(own(p->likeliest[i]));
      return !to.on_pick || to.on_pick(pick);
    });
  }
  static void on_notice(void* user, const char* message) {
    relay(user, [&](const Callbacks& to) {
      if (to.on_notice) to.on_notice(message);
      return true;
    });
  }

  const Callbacks& callbacks_;
  std::exception_ptr thrown_;
};

template <class Function, class... Arguments>
std::string report(const Callbacks& callbacks, Function function, Arguments... arguments) {
  return Call(callbacks).make(sixfold_string_free, function, arguments...).get();
}

template <class Function, class... Arguments>
std::string string(Function function, Arguments... arguments) {
  char* raw = nullptr;
  check(function(arguments..., &raw));
  return std::unique_ptr<char, void (*)(char*)>(raw, sixfold_string_free).get();
}

// C would silently cut the text short at a zero byte.
inline const char* c_text(const std::string& text, size_t number = 0) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(SIXFOLD_BAD_INPUT,
              (number > 0 ? "text " + std::to_string(number) : "the text") + " has a zero byte", "remove it");
}

inline uint64_t flag(bool on, uint64_t bit) { return on ? bit : 0; }
inline sixfold_optional_int to_c(std::optional<int64_t> v) { return {v.has_value(), v.value_or(0)}; }
inline sixfold_optional_double to_c(std::optional<double> v) { return {v.has_value(), v.value_or(0)}; }

inline sixfold_model_options to_c(const ModelOptions& o) {
  return {sizeof(sixfold_model_options),
          o.device.c_str(),
          o.target.c_str(),
          o.quant.c_str(),
          o.activations.c_str(),
          o.qnn_dir.c_str(),
          o.template_file.c_str(),
          o.context,
          o.threads,
          o.compile_memory_mb,
          o.draft.c_str(),
          o.calibration_file.c_str(),
          o.rounding.c_str(),
          o.kv_cache.c_str(),
          o.keep_wide.c_str(),
          o.memory_mb,
          o.extra_copies_mb,
          o.power.c_str(),
          o.npu,
          o.npus,
          o.placement.c_str(),
          o.artifacts_dir.c_str(),
          o.base.c_str(),
          o.task.c_str(),
          flag(o.text_only, SIXFOLD_MODEL_TEXT_ONLY) | flag(o.no_download, SIXFOLD_MODEL_NO_DOWNLOAD),
          o.sessions};
}

inline sixfold_embed_options to_c(const EmbedOptions& o) {
  return {sizeof(sixfold_embed_options), o.prompt_name ? c_text(*o.prompt_name) : nullptr,
          o.prefix ? c_text(*o.prefix) : nullptr, o.dimensions,
          flag(o.refuse_long_texts, SIXFOLD_EMBED_REFUSE_LONG_TEXTS)};
}

inline sixfold_transcribe_options to_c(const TranscribeOptions& o) {
  return {sizeof(sixfold_transcribe_options), o.language.c_str(), c_text(o.prompt), o.partial_ms,
          flag(o.translate, SIXFOLD_TRANSCRIBE_TRANSLATE) |
              flag(o.no_timestamps, SIXFOLD_TRANSCRIBE_NO_TIMESTAMPS)};
}

inline std::vector<const char*> to_c(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(c_text(text, pointers.size() + 1));
  return pointers;
}

// The C options, with the lists that they point to.
struct Generating {
  explicit Generating(const GenerateOptions& o) : stop(to_c(o.stop)) {
    images.reserve(o.images.size());
    for (const auto& [path, bytes] : o.images)
      images.push_back({path.c_str(), bytes.empty() ? nullptr : bytes.data(), bytes.size()});
    const uint64_t flags = flag(o.ignore_end_of_text, SIXFOLD_GENERATE_IGNORE_END_OF_TEXT) |
                           flag(o.show_special_tokens, SIXFOLD_GENERATE_SHOW_SPECIAL_TOKENS) |
                           flag(o.drop_oldest_turns, SIXFOLD_GENERATE_DROP_OLDEST_TURNS) |
                           flag(o.no_speculation, SIXFOLD_GENERATE_NO_SPECULATION) |
                           flag(o.parse_answer, SIXFOLD_GENERATE_PARSE_ANSWER) |
                           flag(o.one_tool_call, SIXFOLD_GENERATE_ONE_TOOL_CALL) |
                           flag(o.literal_messages, SIXFOLD_GENERATE_LITERAL_MESSAGES);
    options = {sizeof options,
               to_c(o.max_tokens),
               to_c(o.temperature),
               to_c(o.top_k),
               to_c(o.top_p),
               to_c(o.min_p),
               to_c(o.repetition_penalty),
               to_c(o.presence_penalty),
               to_c(o.frequency_penalty),
               to_c(o.seed),
               stop.data(),
               stop.size(),
               flags,
               images.data(),
               images.size(),
               o.max_tiles,
               c_text(o.json_schema),
               c_text(o.grammar),
               c_text(o.tool_choice),
               c_text(o.tool_name),
               c_text(o.suffix),
               to_c(o.log_probabilities),
               o.biases.data(),
               o.biases.size()};
  }
  Generating(const Generating&) = delete;
  Generating& operator=(const Generating&) = delete;

  std::vector<const char*> stop;
  std::vector<sixfold_image> images;
  sixfold_generate_options options{};
};

inline sixfold_audio to_c(const Audio& audio) {
  return {audio.path.c_str(), audio.bytes.empty() ? nullptr : audio.bytes.data(), audio.bytes.size()};
}

inline sixfold_speak_options to_c(const SpeakOptions& o) {
  return {sizeof(sixfold_speak_options), o.speed,           o.speaker.c_str(), to_c(o.seed), to_c(o.noise),
          to_c(o.duration_noise),        o.phonemes.c_str()};
}

// Calls use(options) with the C options.
template <class Use>
auto with_c(const VoiceSessionOptions& o, const Use& use) {
  const sixfold_transcribe_options transcribe = to_c(o.transcribe);
  const Generating generate(o.generate);
  const sixfold_speak_options speak = to_c(o.speak);
  const sixfold_voice_session_options c = {
      sizeof c,    o.system ? c_text(*o.system) : nullptr,
      o.pause_ms,  {o.speech_interrupts.has_value(), o.speech_interrupts.value_or(false) ? 1 : 0},
      &transcribe, &generate.options,
      &speak};
  return use(&c);
}

inline sixfold_bench_options to_c(const BenchOptions& o) {
  return {sizeof(sixfold_bench_options),
          to_c(o.prompt_tokens),
          to_c(o.generated_tokens),
          o.depth,
          o.repeats,
          flag(o.no_warm_up, SIXFOLD_BENCH_NO_WARM_UP) | flag(o.with_cpu, SIXFOLD_BENCH_WITH_CPU),
          o.sensor.c_str(),
          o.checkpoint.c_str()};
}

inline std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x20 && letter != '"' && letter != '\\') {
      out += letter;
    } else {
      out += {'\\', 'u', '0', '0', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
  }
  return out + '"';
}

// A message's pictures come before its text.
inline std::string content_of(const Message& message) {
  if (message.images.empty()) return json_string(message.content);
  std::string parts = "[";
  for (size_t i = 0; i < message.images.size(); ++i) parts += R"({"type":"image"},)";
  return parts + R"({"type":"text","text":)" + json_string(message.content) + "}]";
}

inline std::string to_json(const std::vector<Message>& messages) {
  std::string items;
  for (const Message& message : messages)
    items += (items.empty() ? "{\"role\":" : ",{\"role\":") + json_string(message.role) +
             ",\"content\":" + content_of(message) + "}";
  return "[" + items + "]";
}

}  // namespace detail

// Copies share the loaded model.
class Model {
 public:
  explicit Model(const std::string& model, const ModelOptions& options = {},
                 const Callbacks& callbacks = {}) {
    const sixfold_model_options c = detail::to_c(options);
    handle_ = detail::Call(callbacks).make(sixfold_model_free, sixfold_model_load, model.c_str(), &c);
  }

  std::string describe() const { return detail::string(sixfold_model_describe, get()); }
  const sixfold_model* get() const { return handle_.get(); }

  std::vector<Embedding> embed(const std::vector<std::string>& texts, const EmbedOptions& options = {},
                               const Callbacks& callbacks = {}) const {
    const sixfold_embed_options c = detail::to_c(options);
    const auto v = detail::Call(callbacks).make(sixfold_vectors_free, sixfold_embed, get(),
                                                detail::to_c(texts).data(), texts.size(), &c);
    std::vector<Embedding> all(v->count);
    for (size_t i = 0; i < v->count; ++i)
      all[i] = {{v->values + i * v->dimensions, v->values + (i + 1) * v->dimensions},
                v->tokens[i],
                v->truncated[i] != 0};
    return all;
  }

  std::vector<Score> rerank(const std::string& query, const std::vector<std::string>& documents,
                            const EmbedOptions& options = {}, const Callbacks& callbacks = {}) const {
    const sixfold_embed_options c = detail::to_c(options);
    const auto v =
        detail::Call(callbacks).make(sixfold_vectors_free, sixfold_rerank, get(), detail::c_text(query),
                                     detail::to_c(documents).data(), documents.size(), &c);
    std::vector<Score> all(v->count);
    for (size_t i = 0; i < v->count; ++i) all[i] = {v->values[i], v->tokens[i], v->truncated[i] != 0};
    return all;
  }

  std::string transcribe(const Audio& audio, const TranscribeOptions& options = {},
                         const Callbacks& callbacks = {}) const {
    const sixfold_audio a = detail::to_c(audio);
    const sixfold_transcribe_options c = detail::to_c(options);
    return detail::report(callbacks, sixfold_transcribe, get(), &a, &c);
  }

  std::string speak(const std::string& text, const SpeakOptions& options, const Callbacks& callbacks) const {
    const sixfold_speak_options c = detail::to_c(options);
    return detail::report(callbacks, sixfold_speak, get(), detail::c_text(text), &c);
  }

 private:
  std::shared_ptr<sixfold_model> handle_;
};

class Transcriber {
 public:
  Transcriber(const Model& model, int64_t sample_rate, const TranscribeOptions& options = {}) {
    const sixfold_transcribe_options c = detail::to_c(options);
    sixfold_transcriber* raw = nullptr;
    detail::check(sixfold_transcriber_create(model.get(), sample_rate, &c, &raw));
    handle_.reset(raw);
  }

  void push(const float* samples, size_t count, const Callbacks& callbacks) {
    detail::Call(callbacks).run(sixfold_transcriber_push, handle_.get(), samples, count);
  }
  void finish(const Callbacks& callbacks) {
    detail::Call(callbacks).run(sixfold_transcriber_finish, handle_.get());
  }

 private:
  std::unique_ptr<sixfold_transcriber, void (*)(sixfold_transcriber*)> handle_{nullptr,
                                                                               sixfold_transcriber_free};
};

class Speaker {
 public:
  explicit Speaker(const Model& model, const SpeakOptions& options = {}) {
    const sixfold_speak_options c = detail::to_c(options);
    sixfold_speaker* raw = nullptr;
    detail::check(sixfold_speaker_create(model.get(), &c, &raw));
    handle_.reset(raw);
  }

  void push(const std::string& text, const Callbacks& callbacks) {
    detail::Call(callbacks).run(sixfold_speaker_push, handle_.get(), detail::c_text(text));
  }
  std::string finish(const Callbacks& callbacks) {
    return detail::report(callbacks, sixfold_speaker_finish, handle_.get());
  }

 private:
  std::unique_ptr<sixfold_speaker, void (*)(sixfold_speaker*)> handle_{nullptr, sixfold_speaker_free};
};

class AudioEncoder {
 public:
  AudioEncoder(const std::string& format, int64_t from_rate, int64_t to_rate) {
    sixfold_audio_encoder* raw = nullptr;
    detail::check(sixfold_audio_encoder_create(detail::c_text(format), from_rate, to_rate, &raw));
    handle_.reset(raw);
  }

  std::string push(const float* samples, size_t count) {
    const char* bytes = nullptr;
    size_t size = 0;
    detail::check(sixfold_audio_encoder_push(handle_.get(), samples, count, &bytes, &size));
    return {bytes, size};
  }
  std::string finish() { return push(nullptr, 0); }

 private:
  std::unique_ptr<sixfold_audio_encoder, void (*)(sixfold_audio_encoder*)> handle_{
      nullptr, sixfold_audio_encoder_free};
};

struct VoiceModels {
  Model speech_to_text, text_generation, text_to_speech;

  sixfold_voice_models get() const {
    return {speech_to_text.get(), text_generation.get(), text_to_speech.get()};
  }
};

class VoiceSession {
 public:
  VoiceSession(const VoiceModels& models, int64_t sample_rate, const VoiceSessionOptions& options = {}) {
    const sixfold_voice_models m = models.get();
    sixfold_voice_session* raw = nullptr;
    detail::check(detail::with_c(
        options, [&](auto c) { return sixfold_voice_session_create(&m, sample_rate, c, &raw); }));
    handle_.reset(raw);
  }

  void push(const float* samples, size_t count) {
    detail::check(sixfold_voice_session_push(handle_.get(), samples, count));
  }
  void finish() { detail::check(sixfold_voice_session_finish(handle_.get())); }
  void interrupt() { detail::check(sixfold_voice_session_interrupt(handle_.get())); }
  void respond(const Callbacks& callbacks, uint64_t flags = 0) {
    detail::Call(callbacks).run(sixfold_voice_session_respond, handle_.get(), flags);
  }
  std::string history() const { return detail::string(sixfold_voice_session_history, handle_.get()); }

 private:
  std::unique_ptr<sixfold_voice_session, void (*)(sixfold_voice_session*)> handle_{
      nullptr, sixfold_voice_session_free};
};

inline std::string talk(const VoiceModels& models, const Audio& audio, const VoiceSessionOptions& options,
                        const Callbacks& callbacks) {
  const sixfold_voice_models m = models.get();
  const sixfold_audio a = detail::to_c(audio);
  return detail::with_c(options, [&](auto c) { return detail::report(callbacks, sixfold_talk, &m, &a, c); });
}

class Session {
 public:
  explicit Session(const Model& model) {
    sixfold_session* raw = nullptr;
    detail::check(sixfold_session_create(model.get(), &raw));
    handle_.reset(raw);
  }

  Answer chat(const std::vector<Message>& messages, GenerateOptions options = {},
              const Callbacks& callbacks = {}) {
    for (const Message& message : messages)
      options.images.insert(options.images.end(), message.images.begin(), message.images.end());
    return chat_json(detail::to_json(messages), options, callbacks);
  }
  Answer chat_json(const std::string& chat, const GenerateOptions& options = {},
                   const Callbacks& callbacks = {}) {
    return generate(options, callbacks, sixfold_session_chat, detail::c_text(chat));
  }
  Answer complete(const std::string& text, const GenerateOptions& options = {},
                  const Callbacks& callbacks = {}) {
    return generate(options, callbacks, sixfold_session_complete, detail::c_text(text));
  }
  Answer complete_tokens(const std::vector<int32_t>& tokens, const GenerateOptions& options = {},
                         const Callbacks& callbacks = {}) {
    return generate(options, callbacks, sixfold_session_complete_tokens, tokens.data(), tokens.size());
  }
  void cancel() noexcept { sixfold_session_cancel(get()); }
  sixfold_session* get() const { return handle_.get(); }

 private:
  template <class Function, class... Prompt>
  Answer generate(const GenerateOptions& o, const Callbacks& callbacks, Function function, Prompt... prompt) {
    const detail::Generating c(o);
    const auto a = detail::Call(callbacks).make(sixfold_answer_free, function, get(), prompt..., &c.options);
    std::vector<ToolCall> calls(a->tool_call_count);
    for (size_t i = 0; i < calls.size(); ++i)
      calls[i] = {i, a->tool_calls[i].name, a->tool_calls[i].arguments};
    return {{a->text, a->text_size},
            {a->tokens, a->tokens + a->token_count},
            a->stop_reason,
            a->stop_string,
            a->seed,
            a->prompt_tokens,
            a->reused_tokens,
            a->dropped_messages,
            a->decode_steps,
            a->prefill_ms,
            a->decode_ms,
            a->drafted_tokens,
            a->accepted_tokens,
            a->encoded_tiles,
            a->reasoning,
            a->reasoning_tokens,
            std::move(calls)};
  }

  std::unique_ptr<sixfold_session, void (*)(sixfold_session*)> handle_{nullptr, sixfold_session_free};
};

class Tokenizer {
 public:
  explicit Tokenizer(const std::string& model, const ModelOptions& options = {},
                     const Callbacks& callbacks = {}) {
    const sixfold_model_options c = detail::to_c(options);
    handle_ = detail::Call(callbacks).make(sixfold_tokenizer_free, sixfold_tokenizer_load, model.c_str(), &c);
  }

  std::string encode(const std::string& text) const {
    return detail::string(sixfold_tokenizer_encode, handle_.get(), detail::c_text(text));
  }
  std::string encode_chat(const std::string& chat) const {
    return detail::string(sixfold_tokenizer_encode_chat, handle_.get(), detail::c_text(chat));
  }

 private:
  std::shared_ptr<sixfold_tokenizer> handle_;
};

inline std::string decode_text(std::string_view bytes, const std::string& origin) {
  return detail::string(sixfold_text_decode, bytes.data(), bytes.size(), origin.c_str());
}

class TextStream {
 public:
  explicit TextStream(const std::string& origin) {
    sixfold_text_stream* raw = nullptr;
    detail::check(sixfold_text_stream_create(origin.c_str(), &raw));
    handle_.reset(raw);
  }
  std::string decode(std::string_view bytes) {
    return detail::string(sixfold_text_stream_decode, handle_.get(), bytes.data(), bytes.size());
  }

 private:
  std::unique_ptr<sixfold_text_stream, void (*)(sixfold_text_stream*)> handle_{nullptr,
                                                                               sixfold_text_stream_free};
};

inline std::string read_text(const std::string& path) {
  return detail::string(sixfold_text_read, path.c_str());
}

inline std::string compile(const std::string& model, const std::string& output_folder,
                           const ModelOptions& model_options, const CompileOptions& o = {},
                           const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const sixfold_compile_options c = {
      sizeof c, detail::flag(o.verify, SIXFOLD_COMPILE_VERIFY) |
                    detail::flag(o.no_weight_sharing, SIXFOLD_COMPILE_NO_WEIGHT_SHARING)};
  return detail::report(callbacks, sixfold_compile, model.c_str(), output_folder.c_str(), &m, &c);
}

inline std::string identify(const std::string& model, const ModelOptions& options = {},
                            const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(options);
  return detail::report(callbacks, sixfold_model_identify, model.c_str(), &m);
}

inline std::string inspect(const std::string& bundle, const Callbacks& callbacks = {}) {
  return detail::report(callbacks, sixfold_inspect, bundle.c_str());
}

inline std::string estimate(const std::string& model, const ModelOptions& model_options,
                            const EstimateOptions& o = {}, const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const sixfold_estimate_options c = {sizeof c, o.prompt_tokens, o.bandwidth_gb_s, o.tops};
  return detail::report(callbacks, sixfold_estimate, model.c_str(), &m, &c);
}

inline std::string verify(const std::string& model, const ModelOptions& model_options, const VerifyOptions& o,
                          const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const uint64_t flags = detail::flag(o.same_weights, SIXFOLD_VERIFY_SAME_WEIGHTS);
  const sixfold_verify_options c = {
      sizeof c, detail::c_text(o.text), o.checkpoint.c_str(), o.logits_file.c_str(), o.tokens,
      flags,    o.image_file.c_str(),   o.audio_file.c_str()};
  return detail::report(callbacks, sixfold_verify, model.c_str(), &m, &c);
}

inline std::string bench(const std::string& model, const ModelOptions& model_options = {},
                         const BenchOptions& o = {}, const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const sixfold_bench_options c = detail::to_c(o);
  return detail::report(callbacks, sixfold_bench, model.c_str(), &m, &c);
}

inline std::string bench_report(const std::string& model = {}, const std::string& output = {},
                                const ModelOptions& model_options = {}, const BenchOptions& o = {},
                                const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const sixfold_bench_options c = detail::to_c(o);
  return detail::report(callbacks, sixfold_bench_report, model.c_str(), output.c_str(), &m, &c);
}

inline std::string models() { return detail::string(sixfold_models); }

inline std::string devices(const ModelOptions& options = {}) {
  const sixfold_model_options m = detail::to_c(options);
  return detail::string(sixfold_devices, &m);
}

inline std::string doctor(const std::string& bundle = "", const ModelOptions& options = {},
                          const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(options);
  return detail::report(callbacks, sixfold_doctor, bundle.c_str(), &m);
}

inline std::string qnn_licence_notice() { return detail::string(sixfold_qnn_licence_notice); }
inline std::string qnn_installed() { return detail::string(sixfold_qnn_installed); }
inline std::string qnn_install(const Callbacks& callbacks = {}) {
  return detail::report(callbacks, sixfold_qnn_install);
}

inline std::string qnn_setup(const SetupOptions& o, const Callbacks& callbacks = {}) {
  const sixfold_setup_options c = {sizeof c,         o.platform.c_str(),
                                   o.qairt.c_str(),  o.from.c_str(),
                                   o.sha256.c_str(), detail::flag(o.no_download, SIXFOLD_SETUP_NO_DOWNLOAD)};
  return detail::report(callbacks, sixfold_qnn_setup, &c);
}

inline std::string deploy(const std::string& model, const ModelOptions& model_options = {},
                          const DeployOptions& o = {}, const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  const sixfold_deploy_options c = {sizeof c, o.ssh.c_str(), o.serial.c_str(), o.tools.c_str(),
                                    o.folder.c_str()};
  return detail::report(callbacks, sixfold_deploy, model.c_str(), &m, &c);
}

inline std::string qnn_use_libraries(const std::string& backend, const std::string& system) {
  return detail::string(sixfold_qnn_use_libraries, backend.c_str(), system.c_str());
}

inline std::string cache_pull(const std::string& model, const ModelOptions& model_options = {},
                              const Callbacks& callbacks = {}) {
  const sixfold_model_options m = detail::to_c(model_options);
  return detail::report(callbacks, sixfold_cache_pull, model.c_str(), &m);
}
inline std::string cache_list() { return detail::string(sixfold_cache_list); }
inline std::string cache_remove(const std::string& model, uint64_t flags = 0,
                                const Callbacks& callbacks = {}) {
  return detail::report(callbacks, sixfold_cache_remove, model.c_str(), flags);
}

}  // namespace v1
}  // namespace sixfold
