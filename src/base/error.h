#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "base/strings.h"

namespace sixfold {

// The values are those of the C API's sixfold_status, and never change.
enum class Code : int {
  invalid_argument = 1,     // The caller asked for something that makes no sense.
  not_found = 2,            // A file, folder or model is not there.
  bad_checkpoint = 3,       // A checkpoint's files are damaged or disagree with each other.
  unsupported = 4,          // Well-formed, but not something that Sixfold implements.
  bad_bundle = 5,           // A bundle's files are damaged.
  incompatible_bundle = 6,  // A sound bundle for another device or a newer Sixfold.
  context_full = 7,
  network = 8,
  io = 9,
  qnn_missing = 10,  // Qualcomm's libraries are not installed.
  device = 11,       // QNN or the NPU refused or failed.
  numeric = 12,      // Non-finite or wrong results.
  cancelled = 13,
  out_of_memory = 14,
  internal = 15,   // Our own mistake.
  bad_input = 16,  // A prompt, chat or other file of the user's cannot be read.
};

struct Explanation {
  std::string cause;   // What went wrong, with the offending values. No full stop.
  std::string remedy;  // What the user can do about it.
};

class Error : public std::runtime_error {
 public:
  Error(Code code, Explanation explanation);

  Code code() const { return code_; }
  const std::string& cause() const { return explanation_.cause; }
  const std::string& remedy() const { return explanation_.remedy; }

 private:
  Code code_;
  Explanation explanation_;
};

// Reports a broken invariant of our own. Bad input throws its own Error instead.
[[noreturn]] void fail_internal(std::string_view what);

inline void ensure(bool holds, std::string_view what) {
  if (!holds) [[unlikely]]
    fail_internal(what);
}

// The exception being handled, as an Error whatever its type. Call it only inside a catch block.
Error current_error();

}  // namespace sixfold
