#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace sixfold {

struct Progress {
  std::string_view activity;  // "Downloading model.safetensors"
  uint64_t done = 0;
  uint64_t total = 0;  // 0 when unknown.
  bool in_bytes = false;
};

// How long work talks to its caller. Either callback may be empty; both run on the calling thread.
struct Observer {
  std::function<bool(const Progress&)> on_progress;  // Returning false cancels the work.
  std::function<void(std::string_view)> on_notice;   // One line that the user should see.

  // Throws Code::cancelled if the caller asks for that.
  void progress(const Progress& progress) const;
  void notice(std::string_view message) const;
};

}  // namespace sixfold
