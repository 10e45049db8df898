// /v1/audio/transcriptions, /v1/audio/translations and /v1/audio/speech

#include <algorithm>
#include <array>
#include <cmath>

#include "common/subtitles.h"
#include "routes.h"

namespace server {
namespace {

constexpr int64_t speech_rate = 24'000;  // OpenAI's, which its raw format does not state.

sixfold::Audio read_upload(Call& call) {
  const auto file = std::ranges::find(call.request.form, "file", &FormPart::name);
  if (file == call.request.form.end())
    throw ApiError(400, "missing_required_parameter", "'file' is missing", "upload it as multipart/form-data",
                   "file");
  // With no bytes, the library would open the path.
  if (file->bytes.empty()) call.fields.fail("file", "is empty", "upload a recording");
  return {"the uploaded file", file->bytes};
}

std::string subtitles(const std::vector<sixfold::Segment>& segments, bool as_vtt) {
  std::string text(as_vtt ? cli::vtt_header : "");
  size_t number = 0;
  for (const sixfold::Segment& segment : segments)
    if (!cli::plain_line(segment.text).empty())
      text += as_vtt ? cli::vtt_cue(segment) : cli::srt_cue(segment, ++number);
  return text;
}

void write_down(Call& call, bool translates) {
  Fields& fields = call.fields;
  const sixfold::Audio audio = read_upload(call);
  const sixfold::TranscribeOptions options{.language = fields.text("language").value_or(""),
                                           .prompt = fields.text("prompt").value_or(""),
                                           .translate = translates};
  const std::string format = fields.choice("response_format", {"json", "text", "srt", "vtt", "verbose_json"});
  const bool streams = fields.boolean("stream").value_or(false);
  if (streams && format != "json" && format != "text") fields.fail("stream", "needs the format json or text");
  fields.allow_only("temperature", 0, "leave it at 0, which is raised only where a window fails");
  fields.allow_only("timestamp_granularities", Json::array({"segment"}), "ask only for segment");
  fields.allow_only("chunking_strategy", "auto", "leave it out");
  if (streams) call.reply.expect_events();

  const sixfold::Model& model = call.take_model().model;
  std::vector<sixfold::Segment> segments;
  sixfold::Callbacks callbacks = call.callbacks();
  callbacks.on_segment = [&](const sixfold::Segment& segment) {
    const size_t start = segments.empty() && segment.text.starts_with(' ') ? 1 : 0;
    segments.push_back(segment);
    return !streams ||
           call.reply.write_event({{"type", "transcript.text.delta"}, {"delta", segment.text.substr(start)}});
  };
  Json report = Json::parse(model.transcribe(audio, options, callbacks));
  const double seconds = report["seconds"];
  call.metrics.add({"transcribed_seconds_total", "counter", "Of recordings."}, {{"model", call.offer.name}},
                   seconds);
  Json body = {{"text", report["text"]}, {"sixfold", call.served_by()}};
  if (streams) {
    body["type"] = "transcript.text.done";
    if (call.reply.write_event(body)) call.reply.write("data: [DONE]\n\n");
    return;
  }
  if (format == "text")
    return call.reply.send(200, "text/plain; charset=utf-8", cli::plain(report["text"]) + "\n");
  if (format == "srt") return call.reply.send(200, "text/plain; charset=utf-8", subtitles(segments, false));
  if (format == "vtt") return call.reply.send(200, "text/vtt; charset=utf-8", subtitles(segments, true));
  body["usage"] = {{"type", "duration"}, {"seconds", std::ceil(seconds)}};
  if (format == "verbose_json") {
    for (size_t index = 0; index < report["segments"].size(); ++index)
      report["segments"][index]["id"] = index;
    body.update({{"task", translates ? "translate" : "transcribe"},
                 {"language", translates ? Json("en") : report["language"]},
                 {"duration", seconds},
                 {"segments", report["segments"]}});
  }
  call.reply.send_json(body);
}

// OpenAI's clients must name a voice. Its names stand for the model's speakers in turn.
std::string speaker_for(const std::string& voice, const Json& about) {
  static constexpr std::array names = {"alloy", "ash",  "ballad",  "coral", "echo",  "fable", "onyx",
                                       "nova",  "sage", "shimmer", "verse", "marin", "cedar"};
  const auto* known = std::ranges::find(names, voice);
  const int64_t speakers = about["speakers"];
  if (about["speaker_names"].contains(voice) || (known == names.end() && voice != "default")) return voice;
  if (known == names.end() || speakers < 2) return "";
  const int64_t number = (known - names.begin()) % speakers;
  for (const auto& [name, own] : about["speaker_names"].items())
    if (own == number) return name;  // Another speaker may have this one's number as a name.
  return std::to_string(number);
}

}  // namespace

void transcriptions(Call& call) { write_down(call, /*translates=*/false); }
void translations(Call& call) { write_down(call, /*translates=*/true); }

void speech(Call& call) {
  Fields& fields = call.fields;
  const std::string text = fields.required_text("input"), voice = fields.text("voice").value_or("default");
  if (text.empty()) fields.fail("input", "is empty", "give a text to speak");
  const std::string format = fields.choice("response_format", {"mp3", "wav", "pcm"});
  const bool has_events = fields.choice("stream_format", {"audio", "sse"}) == "sse";
  sixfold::SpeakOptions options{.speed = fields.number("speed", 0.25, 4).value_or(1),
                                .seed = fields.integer("seed", INT64_MIN)};
  fields.allow_only("instructions", "", "leave it out, as a Piper voice has one manner");
  if (has_events) call.reply.expect_events();

  const auto& [model, about] = call.take_model();
  options.speaker = speaker_for(voice, about);
  sixfold::AudioEncoder encoder(format, about["sample_rate"], speech_rate);
  const auto send = [&](const std::string& bytes) {
    if (has_events)
      return bytes.empty() ||
             call.reply.write_event({{"type", "speech.audio.delta"}, {"audio", base64(bytes)}});
    call.reply.start(format == "mp3" ? "audio/mpeg" : "audio/" + format);
    return call.reply.write(bytes);
  };
  sixfold::Callbacks callbacks = call.callbacks();
  callbacks.on_sound = [&](const sixfold::Sound& sound) {
    return sound.samples.empty() || send(encoder.push(sound.samples.data(), sound.samples.size()));
  };
  const Json report = Json::parse(model.speak(text, options, callbacks));
  if (report["seconds"] == 0 && !call.warnings.empty())
    throw ApiError(400, "nothing_to_say", "the voice can say none of the text (" + call.warning() + ")",
                   "give words in the voice's language, or choose another voice", "input");
  send(encoder.finish());
  call.metrics.add({"spoken_seconds_total", "counter", "Of speech that was made."},
                   {{"model", call.offer.name}}, report["seconds"]);
  if (has_events && call.reply.write_event({{"type", "speech.audio.done"}, {"sixfold", call.served_by()}}))
    call.reply.write("data: [DONE]\n\n");
}

}  // namespace server
