#include "api/boundary.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/text_file.h"

namespace sixfold::api {
namespace {

struct StatusInfo {
  sixfold_status status;
  Code code;
  const char* name;
};
constexpr std::array<StatusInfo, 16> statuses = {{
    {SIXFOLD_INVALID_ARGUMENT, Code::invalid_argument, "invalid_argument"},
    {SIXFOLD_NOT_FOUND, Code::not_found, "not_found"},
    {SIXFOLD_BAD_CHECKPOINT, Code::bad_checkpoint, "bad_checkpoint"},
    {SIXFOLD_UNSUPPORTED, Code::unsupported, "unsupported"},
    {SIXFOLD_BAD_BUNDLE, Code::bad_bundle, "bad_bundle"},
    {SIXFOLD_INCOMPATIBLE_BUNDLE, Code::incompatible_bundle, "incompatible_bundle"},
    {SIXFOLD_CONTEXT_FULL, Code::context_full, "context_full"},
    {SIXFOLD_NETWORK, Code::network, "network"},
    {SIXFOLD_IO, Code::io, "io"},
    {SIXFOLD_QNN_MISSING, Code::qnn_missing, "qnn_missing"},
    {SIXFOLD_DEVICE, Code::device, "device"},
    {SIXFOLD_NUMERIC, Code::numeric, "numeric"},
    {SIXFOLD_CANCELLED, Code::cancelled, "cancelled"},
    {SIXFOLD_OUT_OF_MEMORY, Code::out_of_memory, "out_of_memory"},
    {SIXFOLD_INTERNAL, Code::internal, "internal"},
    {SIXFOLD_BAD_INPUT, Code::bad_input, "bad_input"},
}};
static_assert(std::ranges::all_of(statuses, [](const StatusInfo& info) {
  return static_cast<int>(info.status) == static_cast<int>(info.code);
}));

thread_local Explanation latest_failure;

}  // namespace

sixfold_status record_failure() noexcept {
  try {
    const Error error = current_error();
    latest_failure = {.cause = error.cause(), .remedy = error.remedy()};
    return static_cast<sixfold_status>(error.code());
  } catch (...) {
    latest_failure = {.cause = "out of memory", .remedy = "free some"};  // Too short to need any.
    return SIXFOLD_OUT_OF_MEMORY;
  }
}

void fail_argument(std::string_view problem) {
  throw Error(Code::invalid_argument,
              {.cause = std::string(problem), .remedy = "correct the call; sixfold.h describes it"});
}

std::string_view required_text(const char* text, std::string_view name) {
  const std::string_view whole = &required(text, name);
  const size_t valid = valid_utf8_length(whole);
  if (valid == whole.size()) return whole;
  throw Error(Code::bad_input,
              {.cause = cat("the ", name, " is not UTF-8 at byte ", valid), .remedy = "convert it to UTF-8"});
}

std::string_view required_name(const char* text, std::string_view name) {
  if (required(text, name) != 0) return text;
  throw Error(Code::invalid_argument,
              {.cause = cat("the name of the ", name, " is empty"), .remedy = cat("name the ", name)});
}

void check_struct_size(size_t given, size_t known) {
  if (given < sizeof(size_t) || given % alignof(size_t) != 0)
    fail_argument(cat("a structure's struct_size is ", given, ", and should be its sizeof"));
  if (given > known)
    throw Error(Code::unsupported,
                {.cause = cat("a structure has ", given, " bytes, but Sixfold ", SIXFOLD_VERSION,
                              " knows only ", known, ": the program was built for a newer one"),
                 .remedy = "upgrade the Sixfold library"});
}

void check_flags(uint64_t given, uint64_t known) {
  if ((given & ~known) == 0) return;
  throw Error(Code::unsupported,
              {.cause = cat("Sixfold ", SIXFOLD_VERSION, " does not know the flags ", given & ~known),
               .remedy = "leave them out, or upgrade the Sixfold library"});
}

Observer to_observer(const sixfold_callbacks* callbacks) {
  const sixfold_callbacks given = read_struct(callbacks);
  Observer observer;
  if (given.on_progress != nullptr)
    observer.on_progress = [given](const Progress& progress) {
      const std::string activity(progress.activity);
      const sixfold_progress report = {activity.c_str(), progress.done, progress.total, progress.in_bytes};
      return given.on_progress(given.user, &report);
    };
  if (given.on_notice != nullptr)
    observer.on_notice = [given](std::string_view message) {
      given.on_notice(given.user, std::string(message).c_str());
    };
  return observer;
}

char* new_string(std::string_view text) {
  char* copy = new char[text.size() + 1];
  copy[text.copy(copy, text.size())] = 0;
  return copy;
}

}  // namespace sixfold::api

using namespace sixfold;
using namespace sixfold::api;

const char* sixfold_version() { return SIXFOLD_VERSION; }

const char* sixfold_status_name(sixfold_status status) {
  if (status == SIXFOLD_OK) return "ok";
  const auto* found = std::ranges::find(statuses, status, &StatusInfo::status);
  return found == statuses.end() ? "unknown" : found->name;
}

const char* sixfold_error_cause() { return latest_failure.cause.c_str(); }
const char* sixfold_error_remedy() { return latest_failure.remedy.c_str(); }

void sixfold_string_free(char* string) { delete[] string; }

sixfold_status sixfold_text_decode(const void* bytes, size_t size, const char* origin, char** text) {
  return guard(text, [&] {
    const char* first = size == 0 ? "" : &required(static_cast<const char*>(bytes), "bytes");
    return new_string(decode_text({first, size}, origin == nullptr ? "the text" : origin));
  });
}

struct sixfold_text_stream : TextDecoder {
  using TextDecoder::TextDecoder;
};

sixfold_status sixfold_text_stream_create(const char* origin, sixfold_text_stream** stream) {
  return guard(stream, [&] { return new sixfold_text_stream(origin == nullptr ? "the text" : origin); });
}

sixfold_status sixfold_text_stream_decode(sixfold_text_stream* stream, const void* bytes, size_t size,
                                          char** text) {
  return guard(text, [&] {
    const char* first = size == 0 ? "" : &required(static_cast<const char*>(bytes), "bytes");
    return new_string(required(stream, "stream").push({first, size}, /*is_last=*/size == 0));
  });
}

void sixfold_text_stream_free(sixfold_text_stream* stream) { delete stream; }

sixfold_status sixfold_text_read(const char* path, char** text) {
  return guard(text, [&] { return new_string(read_text_file(required_name(path, "file"))); });
}
