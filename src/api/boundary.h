#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "base/json.h"
#include "base/observer.h"
#include "sixfold/sixfold.h"

// What every entry point does on its way in from C and out again.
namespace sixfold::api {

// Keeps the exception being handled for sixfold_error_cause(), and returns its status.
sixfold_status record_failure() noexcept;

[[noreturn]] void fail_argument(std::string_view problem);

// Runs an entry point's body.
template <class Body>
sixfold_status guard(const Body& body) noexcept {
  try {
    body();
    return SIXFOLD_OK;
  } catch (...) {
    return record_failure();
  }
}

// The same, and stores what it returns.
template <class Result, class Body>
sixfold_status guard(Result** result, const Body& body) noexcept {
  return guard([&] {
    if (result == nullptr) fail_argument("the pointer for the result is null");
    *result = nullptr;
    *result = body();
  });
}

template <class T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail_argument(cat("`", name, "` is null"));
  return *pointer;
}

std::string_view required_text(const char* text, std::string_view name);  // Valid UTF-8, perhaps empty.
std::string_view required_name(const char* text, std::string_view name);  // Any bytes, but not none.
inline std::string_view or_empty(const char* text) { return text == nullptr ? "" : text; }

void check_struct_size(size_t given, size_t known);
void check_flags(uint64_t given, uint64_t known);

// The caller's structure, with zero in the fields that its version lacks.
template <class Struct>
Struct read_struct(const Struct* given) {
  Struct whole{};
  if (given == nullptr) return whole;
  check_struct_size(given->struct_size, sizeof whole);
  std::memcpy(&whole, given, given->struct_size);
  return whole;
}

template <class Optional>
auto to_optional(const Optional& given) {
  return given.is_set ? std::optional(given.value) : std::nullopt;
}

Observer to_observer(const sixfold_callbacks* callbacks);

// For sixfold_string_free().
char* new_string(std::string_view text);
inline char* new_report(const Json& report) { return new_string(report.dump()); }

}  // namespace sixfold::api
