#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

struct ProcessResult {
  int exit_code = 0;  // Meaningful when `signal` is 0.
  int signal = 0;
  std::string output_tail;  // The end of what it printed on both streams.

  bool succeeded() const { return signal == 0 && exit_code == 0; }
};

// Runs a program to its end, with no shell and no standard input. A first argument without a slash is looked
// up in PATH. `on_line` gets each line that it prints on either stream, and `on_tick` is called about ten
// times a second. If either throws, the program is killed.
ProcessResult run_process(const std::vector<std::string>& arguments,
                          const std::function<void(std::string_view)>& on_line = {},
                          const std::function<void()>& on_tick = {});

// Hands the allocator's free pages back to the system, where it would otherwise keep them.
void release_free_memory();

}  // namespace sixfold
