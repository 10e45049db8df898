#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/qnn/api/abi.h"
#include "base/files.h"

namespace sixfold::qnn {

// Qualcomm's HTP back end and its system library, from one folder. They stay loaded until the process ends,
// because they leave threads and exit handlers behind.
class Library {
 public:
  static const Library& load(const Path& folder);

  const abi::Functions& api() const { return provider_->functions; }
  const abi::SystemProvider& system() const { return *system_; }
  const std::string& version() const { return version_; }  // QAIRT's: "2.51.0".

 private:
  explicit Library(const Path& folder);

  const abi::Provider* provider_;
  const abi::SystemProvider* system_;
  std::string version_;
};

// "2.51.0" from a build id such as "v2.51.0.260901".
std::string version_of_build(std::string_view build_id);

// Receives QNN's errors, and keeps the latest for the next failure's message. SIXFOLD_QNN_LOG=1 to 5 prints
// its log up to that level as well.
void log_message(const char* format, uint32_t level, uint64_t time, va_list arguments);
uint32_t log_level();

// Throws with QNN's code, what it means and what QNN logged. `action` completes "QNN could not ...".
[[noreturn]] void fail(std::string_view action, abi::Status status);

inline void check(std::string_view action, abi::Status status) {
  if (status != 0) fail(action, status);
}

}  // namespace sixfold::qnn
