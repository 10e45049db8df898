#include "console.h"

#include <atomic>
#include <cerrno>
#include <system_error>

#include "format.h"
#include "os.h"
#include "shim/terminal.h"

namespace cli {
namespace {

using namespace std::chrono_literals;

constexpr auto first_progress_delay = 300ms;  // Quick work shows none.
constexpr auto plain_progress_interval = 3s;

std::atomic<bool> interrupt_seen = false;
std::atomic<sixfold_session*> session_to_cancel = nullptr;

void on_interrupt() {
  sixfold_session_cancel(session_to_cancel);
  if (interrupt_seen.exchange(true))
    os::end_as_interrupted();  // A second does not wait for the work to notice.
}

std::string describe(const sixfold_progress& progress) {
  const auto amount = [&](uint64_t count) {
    return progress.in_bytes ? format_bytes(count) : std::to_string(count);
  };
  if (progress.total == 0) return progress.activity;
  return progress.activity + (": " + amount(progress.done) + " of " + amount(progress.total));
}

}  // namespace

Console::Console() : results_(os::take_standard_output()), draws_bars_(os::is_terminal(os::standard_error)) {}

void Console::print(std::string_view result) {
  clear_progress();
  const int error = os::write_all(results_, result);
  if (error == EPIPE) throw ReaderGone();
  if (error != 0)
    throw sixfold::Error(SIXFOLD_IO,
                         "cannot write to standard output: " + std::generic_category().message(error),
                         "free some disk space, or send the output elsewhere");
}

void Console::note(std::string_view line) {
  clear_progress();
  os::write_all(os::standard_error, std::string(line) + "\n");
}

void Console::report(const sixfold::Error& error) {
  note("error: " + error.cause() + "\n  remedy: " + error.remedy());
}

bool Console::can_ask() const { return draws_bars_ && input_is_terminal(); }

bool Console::prints_to_terminal() const { return os::is_terminal(results_); }

bool Console::confirm(std::string_view question) {
  std::string reply;
  if (edit_line(std::string(question) + " [y/N] ", reply) != Line::text) return false;
  return reply.starts_with('y') || reply.starts_with('Y');
}

Console::Line Console::edit_line(std::string_view prompt, std::string& line) {
  clear_progress();
  line.clear();
  if (!editor_) {
    if (ShimEditor* editor = shim_editor_new(shim_sink(line))) editor_.reset(editor, shim_editor_free);
  }
  switch (editor_ ? shim_editor_read(editor_.get(), shim_text(prompt), shim_sink(line)) : ShimLine::failed) {
    case ShimLine::text: return Line::text;
    case ShimLine::interrupted: return Line::interrupted;
    case ShimLine::end: return Line::end;
    case ShimLine::failed: break;
  }
  throw sixfold::Error(SIXFOLD_IO, "cannot read from the terminal: " + line,
                       "check that it is set to UTF-8, or give the prompt as an argument");
}

sixfold::Callbacks Console::watch() {
  os::on_interrupt(on_interrupt);
  quiet_until_ = Clock::now() + first_progress_delay;
  return {.on_progress =
              [this](const sixfold_progress& progress) {
                show_progress(progress);
                return !interrupted();
              },
          .on_notice = [this](std::string_view message) { note(message); }};
}

bool Console::interrupted() { return interrupt_seen; }
void Console::forget_interrupt() { interrupt_seen = false; }
void Console::take_request_to_end_as_interrupt() { os::on_request_to_end(on_interrupt); }

Console::CancelOnInterrupt::CancelOnInterrupt(const sixfold::Session& session) {
  session_to_cancel = session.get();
}
Console::CancelOnInterrupt::~CancelOnInterrupt() { session_to_cancel = nullptr; }

void Console::show_progress(const sixfold_progress& progress) {
  if (Clock::now() < quiet_until_) return;
  if (!draws_bars_) {
    note(describe(progress));
    quiet_until_ = Clock::now() + plain_progress_interval;
    return;
  }
  if (!bar_ || activity_ != progress.activity || total_ != progress.total) {
    clear_progress();
    activity_ = progress.activity;
    total_ = progress.total;
    bar_.reset(shim_bar_new(shim_text(activity_), total_, progress.in_bytes), shim_bar_free);
  }
  if (bar_) shim_bar_set(bar_.get(), progress.done);
}

void Console::clear_progress() { bar_.reset(); }

bool input_is_terminal() { return os::is_terminal(os::standard_input); }

}  // namespace cli
