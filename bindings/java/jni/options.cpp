#include "options.h"

namespace java {
namespace {

template <class Value>
void take(const Json& given, const char* key, Value& value) {
  if (given.contains(key) && !given[key].is_null()) given[key].get_to(value);
}

template <class Value>
void take(const Json& given, const char* key, std::optional<Value>& value) {
  if (given.contains(key) && !given[key].is_null()) value = given[key].get<Value>();
}

}  // namespace

sixfold::ModelOptions model_options(const Json& given) {
  sixfold::ModelOptions o;
  take(given, "device", o.device);
  take(given, "quant", o.quant);
  take(given, "activations", o.activations);
  take(given, "context", o.context);
  take(given, "threads", o.threads);
  take(given, "memory_mb", o.memory_mb);
  take(given, "power", o.power);
  take(given, "sessions", o.sessions);
  take(given, "draft", o.draft);
  take(given, "base", o.base);
  take(given, "qnn_dir", o.qnn_dir);
  take(given, "text_only", o.text_only);
  take(given, "no_download", o.no_download);
  return o;
}

sixfold::GenerateOptions generate_options(const Json& given) {
  sixfold::GenerateOptions o;
  take(given, "max_tokens", o.max_tokens);
  take(given, "temperature", o.temperature);
  take(given, "top_k", o.top_k);
  take(given, "top_p", o.top_p);
  take(given, "min_p", o.min_p);
  take(given, "repetition_penalty", o.repetition_penalty);
  take(given, "presence_penalty", o.presence_penalty);
  take(given, "frequency_penalty", o.frequency_penalty);
  take(given, "seed", o.seed);
  take(given, "stop", o.stop);
  take(given, "ignore_end_of_text", o.ignore_end_of_text);
  take(given, "drop_oldest_turns", o.drop_oldest_turns);
  take(given, "literal_messages", o.literal_messages);
  take(given, "max_tiles", o.max_tiles);
  take(given, "json_schema", o.json_schema);
  take(given, "grammar", o.grammar);
  take(given, "tool_choice", o.tool_choice);
  take(given, "tool_name", o.tool_name);
  return o;
}

sixfold::EmbedOptions embed_options(const Json& given) {
  sixfold::EmbedOptions o;
  take(given, "prompt_name", o.prompt_name);
  take(given, "prefix", o.prefix);
  take(given, "dimensions", o.dimensions);
  take(given, "refuse_long_texts", o.refuse_long_texts);
  return o;
}

sixfold::TranscribeOptions transcribe_options(const Json& given) {
  sixfold::TranscribeOptions o;
  take(given, "language", o.language);
  take(given, "prompt", o.prompt);
  take(given, "translate", o.translate);
  take(given, "partial_ms", o.partial_ms);
  return o;
}

sixfold::SpeakOptions speak_options(const Json& given) {
  sixfold::SpeakOptions o;
  take(given, "speed", o.speed);
  take(given, "speaker", o.speaker);
  take(given, "seed", o.seed);
  take(given, "noise", o.noise);
  take(given, "duration_noise", o.duration_noise);
  take(given, "phonemes", o.phonemes);
  return o;
}

sixfold::VoiceSessionOptions voice_session_options(const Json& given) {
  sixfold::VoiceSessionOptions o;
  if (given.is_null()) return o;
  take(given, "system", o.system);
  take(given, "pause_ms", o.pause_ms);
  take(given, "speech_interrupts", o.speech_interrupts);
  o.transcribe = transcribe_options(given.value("transcribe", Json()));
  o.generate = generate_options(given.value("generate", Json()));
  o.speak = speak_options(given.value("speak", Json()));
  return o;
}

}  // namespace java
