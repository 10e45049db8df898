#include "generation.h"

#include <charconv>
#include <ctime>

namespace server {
namespace {

std::vector<sixfold_token_bias> read_biases(Fields& fields) {
  std::optional<Fields> given = fields.object("logit_bias");
  if (!given) return {};
  std::vector<sixfold_token_bias> biases;
  for (const auto& [key, value] : given->whole().items()) {
    int32_t token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size()) given->fail(key, "is not a token's id");
    if (!value.is_number()) given->fail(key, "must be a number from -100 to 100");
    biases.push_back({token, value.get<double>()});
  }
  return biases;
}

sixfold::GenerateOptions read_sampling(Fields& fields) {
  constexpr size_t most_stops = 64, longest_stop = 1000;
  sixfold::GenerateOptions options{.max_tokens = fields.integer("max_tokens", 0),
                                   .temperature = fields.number("temperature", 0, 2),
                                   .top_k = fields.integer("top_k", -1, INT32_MAX),
                                   .top_p = fields.number("top_p", 0, 1),
                                   .min_p = fields.number("min_p", 0, 1),
                                   .repetition_penalty = fields.number("repetition_penalty", 0.01, 100),
                                   .presence_penalty = fields.number("presence_penalty", -2, 2),
                                   .frequency_penalty = fields.number("frequency_penalty", -2, 2),
                                   .seed = fields.integer("seed", INT64_MIN),
                                   .stop = fields.texts("stop", most_stops),
                                   .ignore_end_of_text = fields.boolean("ignore_eos").value_or(false),
                                   .grammar = fields.text("grammar").value_or(""),
                                   .biases = read_biases(fields)};
  if (options.top_k == -1) options.top_k = 0;  // As vLLM spells "all".
  if (const auto penalty = fields.number("repeat_penalty", 0.01, 100)) options.repetition_penalty = penalty;
  std::erase(options.stop, "");
  for (const std::string& stop : options.stop)
    if (stop.size() > longest_stop)
      fields.fail("stop", "has a string of more than 1,000 bytes", "shorten it");
  return options;
}

}  // namespace

Generation::Generation(Call& call, const std::string& id_start, std::string object, std::string chunk_object)
    : options(read_sampling(call.fields)),
      choices(call.fields.integer("n", 1, 128).value_or(1)),
      streams(call.fields.boolean("stream").value_or(false)),
      call_(call),
      id_(new_id(id_start)),
      object_(std::move(object)),
      chunk_object_(std::move(chunk_object)),
      created_(std::time(nullptr)) {
  options.no_speculation = call.options.no_speculation;
  if (std::optional<Fields> given = call.fields.object("stream_options"))
    streams_usage_ = streams && given->boolean("include_usage").value_or(false);
  call.fields.ignore({"store", "metadata", "service_tier", "safety_identifier", "prompt_cache_key",
                      "prompt_cache_retention", "prompt_cache_options", "cache_prompt", "keep_alive"});
  if (streams) call.reply.expect_events();
}

sixfold::Answer Generation::run(const std::string& prompt, int64_t choice, const Generate& generate) {
  sixfold::GenerateOptions own = options;
  if (own.seed) own.seed = static_cast<int64_t>(static_cast<uint64_t>(*own.seed) + choice);
  const auto conversation = call_.store.converse(call_.offer, prompt);
  const Reply::OnAbandon cancel(call_.reply, [&] { conversation->session.cancel(); });
  const std::chrono::duration<double, std::milli> waited = std::chrono::steady_clock::now() - call_.start;
  sixfold::Answer answer =
      if_too_long("send less, or start the server with a larger --ctx if the model allows one",
                  [&] { return generate(conversation->session, own); });
  const int64_t tokens = std::ssize(answer.tokens);
  conversation->tokens = std::max(conversation->tokens, answer.prompt_tokens + tokens);

  const Metrics::Labels model = {{"model", call_.offer.name}};
  if (choice == 0) {
    prompt_tokens_ += answer.prompt_tokens;
    cached_tokens_ += answer.reused_tokens;
    call_.count_prompt_tokens(answer.prompt_tokens);
    call_.metrics.add({"cached_tokens_total", "counter", "Tokens of prompts that a session had already."},
                      model, static_cast<double>(answer.reused_tokens));
  }
  call_.metrics.add({"generated_tokens_total", "counter", "Tokens of answers."}, model,
                    static_cast<double>(tokens));
  if (answer.stop_reason == "cancelled") throw Abandoned();
  if (!first_token_ms_) {
    first_token_ms_ = waited.count() + answer.prefill_ms;
    call_.metrics.observe({"first_token_seconds", "histogram", "From a request to its first token."}, model,
                          *first_token_ms_ / 1000);
  }
  tokens_ += tokens;
  reasoning_tokens_ += answer.reasoning_tokens;
  decoded_tokens_ += answer.decode_steps + answer.accepted_tokens;
  decode_ms_ += answer.decode_ms;
  return answer;
}

Json Generation::frame(Json all_choices) const {
  Json body = {{"id", id_},
               {"object", streams ? chunk_object_ : object_},
               {"created", created_},
               {"model", call_.offer.name},
               {"system_fingerprint", std::string("sixfold-") + sixfold_version()},
               {"choices", std::move(all_choices)},
               {"sixfold", call_.served_by()}};
  if (streams_usage_) body["usage"] = nullptr;
  return body;
}

Json Generation::speed() const {
  Json figures = call_.served_by();
  figures["first_token_ms"] = first_token_ms_.value_or(0);
  figures["tokens_per_second"] =
      decoded_tokens_ > 0 ? Json(1000 * static_cast<double>(decoded_tokens_) / decode_ms_) : Json();
  return figures;
}

Json Generation::usage() const {
  return {{"prompt_tokens", prompt_tokens_},
          {"completion_tokens", tokens_},
          {"total_tokens", prompt_tokens_ + tokens_},
          {"prompt_tokens_details", {{"cached_tokens", cached_tokens_}}},
          {"completion_tokens_details", {{"reasoning_tokens", reasoning_tokens_}}}};
}

bool Generation::stream(Json choice, bool is_last) {
  if (!streams) return !call_.reply.is_abandoned();
  Json chunk = frame(Json::array({std::move(choice)}));
  if (is_last) chunk["sixfold"] = speed();
  return call_.reply.write_event(chunk);
}

void Generation::finish(Json all_choices) {
  Json body = frame(streams ? Json::array() : std::move(all_choices));
  body["usage"] = usage();
  body["sixfold"] = speed();
  if (!streams) return call_.reply.send_json(body);
  if (streams_usage_) call_.reply.write_event(body);
  call_.reply.write("data: [DONE]\n\n");
}

void Generation::count_scores(const sixfold::Pick& pick) {
  constexpr size_t most = 250'000;  // Each takes about 500 bytes.
  scores_ += streams ? 0 : 1 + pick.likeliest.size();
  if (scores_ > most)
    call_.fields.fail("logprobs", "would put more than 250,000 scores in one response",
                      "stream it, or ask for fewer");
}

const char* Generation::finish_reason(const sixfold::Answer& answer) {
  if (answer.stop_reason == "token_limit" || answer.stop_reason == "context_full") return "length";
  if (answer.tool_calls.empty()) return "stop";
  return answer.stop_reason == "stop_string" && !Json::accept(answer.tool_calls.back().arguments)
             ? "stop"
             : "tool_calls";
}

}  // namespace server
