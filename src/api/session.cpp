// Sessions and their answers.

#include <algorithm>
#include <memory>
#include <set>

#include "api/boundary.h"
#include "api/model.h"
#include "api/options.h"
#include "runtime/chat_pictures.h"
#include "runtime/text_session.h"

using namespace sixfold;
using namespace sixfold::api;

struct sixfold_session {
  explicit sixfold_session(const std::shared_ptr<const TextModel>& loaded) : model(loaded), text(loaded) {}

  std::shared_ptr<const TextModel> model;
  TextSession text;
  std::set<std::string> notices_given;
};

namespace {

// Keeps what the public fields point to.
struct OwnedAnswer : sixfold_answer {
  explicit OwnedAnswer(Generation from)
      : sixfold_answer{}, generation(std::move(from)), reason(name_of(generation.stop_reason)) {
    text = generation.text.c_str();
    text_size = generation.text.size();
    tokens = generation.tokens.data();
    token_count = generation.tokens.size();
    stop_reason = reason.c_str();
    stop_string = generation.stop_string.c_str();
    seed = static_cast<int64_t>(generation.seed);
    prompt_tokens = generation.prompt_tokens;
    reused_tokens = generation.reused_tokens;
    dropped_messages = generation.dropped_messages;
    decode_steps = generation.decode_steps;
    prefill_ms = generation.prefill_ms;
    decode_ms = generation.decode_ms;
    drafted_tokens = generation.drafted_tokens;
    accepted_tokens = generation.accepted_tokens;
    encoded_tiles = generation.encoded_tiles;
    reasoning = generation.reasoning.c_str();
    reasoning_tokens = generation.reasoning_tokens;
    for (const ToolCall& call : generation.tool_calls)
      calls.push_back({calls.size(), call.name.c_str(), call.arguments.c_str()});
    tool_calls = calls.data();
    tool_call_count = calls.size();
  }

  Generation generation;
  std::string reason;
  std::vector<sixfold_tool_call> calls;
};

Pictures to_pictures(const sixfold_generate_options* options) {
  const sixfold_generate_options given = read_struct(options);
  if (given.max_tiles < 0) fail_argument("`max_tiles` is negative");
  Pictures pictures{.max_tiles = given.max_tiles};
  if (given.image_count == 0) return pictures;
  for (const auto& [path, bytes, size] : std::span(&required(given.images, "images"), given.image_count)) {
    const std::string name = or_empty(path).empty() ? cat("image ", pictures.files.size() + 1) : path;
    pictures.files.push_back(bytes == nullptr ? PictureFile::read(required_name(path, "image's path"))
                                              : PictureFile{name, {static_cast<const char*>(bytes), size}});
  }
  return pictures;
}

std::function<bool(std::string_view)> to_text_callback(bool (*callback)(void*, const char*, size_t),
                                                       void* user) {
  if (callback == nullptr) return {};
  return [=, piece = std::string()](std::string_view text) mutable {
    piece = text;  // For its zero byte.
    return callback(user, piece.c_str(), piece.size());
  };
}

bool show_pick(const sixfold_callbacks& to, const Vocabulary& vocabulary, const Pick& pick) {
  const auto shown = [&](const TokenScore& score) {
    const std::string_view bytes = vocabulary.bytes(score.token);
    return sixfold_token_score{score.token, bytes.empty() ? "" : bytes.data(), bytes.size(),
                               score.log_probability};
  };
  std::vector<sixfold_token_score> likeliest(pick.likeliest.size());
  std::ranges::transform(pick.likeliest, likeliest.begin(), shown);
  const sixfold_pick whole = {shown(pick.picked), likeliest.data(), likeliest.size()};
  return to.on_pick(to.user, &whole);
}

GenerationCallbacks to_generation_callbacks(const sixfold_callbacks* callbacks, const TextModel& model) {
  const sixfold_callbacks given = read_struct(callbacks);
  const Observer observer = to_observer(callbacks);
  GenerationCallbacks out{.on_text = to_text_callback(given.on_text, given.user),
                          .on_progress = observer.on_progress,
                          .on_notice = observer.on_notice,
                          .on_reasoning = to_text_callback(given.on_reasoning, given.user)};
  if (given.on_tool_call != nullptr)
    out.on_tool_call = [given](size_t index, const ToolCall& piece) {
      const sixfold_tool_call shown = {index, piece.name.c_str(), piece.arguments.c_str()};
      return given.on_tool_call(given.user, &shown);
    };
  if (given.on_pick != nullptr)
    out.on_pick = [given, &model](const Pick& pick) { return show_pick(given, model.vocabulary(), pick); };
  return out;
}

// As guard(), but the caller need not want the answer.
template <class Body>
sixfold_status guard_answer(sixfold_answer** answer, const Body& body) {
  sixfold_answer* unwanted = nullptr;
  return guard(answer == nullptr ? &unwanted : answer, [&]() -> sixfold_answer* {
    Generation generation = body();
    return answer == nullptr ? nullptr : new OwnedAnswer(std::move(generation));
  });
}

}  // namespace

void sixfold_answer_free(sixfold_answer* answer) { delete static_cast<OwnedAnswer*>(answer); }

sixfold_status sixfold_session_create(const sixfold_model* model, sixfold_session** session) {
  return guard(session, [&] {
    required(model, "model").require_task(task::text_generation);
    return new sixfold_session(model->text);
  });
}

sixfold_status sixfold_session_chat(sixfold_session* session, const char* chat,
                                    const sixfold_generate_options* options,
                                    const sixfold_callbacks* callbacks, sixfold_answer** answer) {
  return guard_answer(answer, [&] {
    sixfold_session& own = required(session, "session");
    Chat parsed = to_chat(chat);
    Pictures pictures = to_pictures(options);
    pictures.files = take_pictures(parsed, std::move(pictures.files));
    const GenerationOptions wanted = to_generation_options(options);
    if (wanted.parse_answer) parsed = with_plain_messages(std::move(parsed));
    for (const std::string& notice : own.model->chat_template().notices_for(parsed, wanted.parses_answer()))
      if (own.notices_given.insert(notice).second) to_observer(callbacks).notice(notice);
    return own.text.answer(parsed, wanted, to_generation_callbacks(callbacks, *own.model), pictures);
  });
}

sixfold_status sixfold_session_complete(sixfold_session* session, const char* text,
                                        const sixfold_generate_options* options,
                                        const sixfold_callbacks* callbacks, sixfold_answer** answer) {
  return guard_answer(answer, [&] {
    const std::string_view prompt = required_text(text, "text");
    sixfold_session& own = required(session, "session");
    return own.text.complete(prompt, to_generation_options(options),
                             to_generation_callbacks(callbacks, *own.model), to_pictures(options));
  });
}

sixfold_status sixfold_session_complete_tokens(sixfold_session* session, const int32_t* tokens, size_t count,
                                               const sixfold_generate_options* options,
                                               const sixfold_callbacks* callbacks, sixfold_answer** answer) {
  return guard_answer(answer, [&] {
    sixfold_session& own = required(session, "session");
    const std::span<const Token> prompt(count > 0 ? &required(tokens, "tokens") : nullptr, count);
    if (read_struct(options).image_count > 0) fail_argument("pictures cannot go with token ids");
    own.model->decoder().require_known(prompt);
    return own.text.complete(prompt, to_generation_options(options),
                             to_generation_callbacks(callbacks, *own.model));
  });
}

void sixfold_session_cancel(sixfold_session* session) {
  if (session != nullptr) session->text.cancel();
}

void sixfold_session_free(sixfold_session* session) { delete session; }
