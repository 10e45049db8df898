#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sixfold/sixfold.hpp"

struct ShimBar;
struct ShimEditor;

namespace cli {

// Thrown when whoever reads the results has gone, as `head` does. Nobody wants to hear about it.
struct ReaderGone : std::exception {};

// The process's streams and signals. Results go to standard output, and all else to standard error.
class Console {
 public:
  // Qualcomm's library prints straight to descriptor 1, so results get a duplicate of it, and 1 itself is
  // pointed at standard error.
  Console();

  void print(std::string_view result);
  void note(std::string_view line);
  void report(const sixfold::Error& error);

  bool can_ask() const;  // Whether a person is at a terminal.
  bool prints_to_terminal() const;
  bool confirm(std::string_view question);

  enum class Line : uint8_t { text, interrupted, end };
  Line edit_line(std::string_view prompt, std::string& line);

  // Callbacks that show progress and notices. From now on, Ctrl-C cancels through them.
  sixfold::Callbacks watch();
  static bool interrupted();
  static void forget_interrupt();
  static void take_request_to_end_as_interrupt();

  // While it lives, Ctrl-C cancels the session at once, even if no text is coming out.
  struct CancelOnInterrupt {
    explicit CancelOnInterrupt(const sixfold::Session& session);
    CancelOnInterrupt(const CancelOnInterrupt&) = delete;
    CancelOnInterrupt& operator=(const CancelOnInterrupt&) = delete;
    ~CancelOnInterrupt();
  };

 private:
  using Clock = std::chrono::steady_clock;
  void show_progress(const sixfold_progress& progress);
  void clear_progress();

  int results_;
  bool draws_bars_;
  std::shared_ptr<ShimEditor> editor_;
  std::shared_ptr<ShimBar> bar_;
  std::string activity_;
  uint64_t total_ = 0;
  Clock::time_point quiet_until_;
};

bool input_is_terminal();

}  // namespace cli
