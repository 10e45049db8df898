#include "base/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/files.h"

namespace sixfold {
namespace {

class Child {
 public:
  Child(const std::vector<std::string>& arguments, const Descriptor& output) {
    std::vector<char*> argv;
    argv.reserve(arguments.size() + 1);
    for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const int error = ::posix_spawnp(&id_, argv[0], &actions, nullptr, argv.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw file_error("run", arguments[0], error);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ == 0) return;
    ::kill(id_, SIGKILL);
    wait();
  }

  int wait() {
    int status = 0;
    while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    return status;
  }

 private:
  pid_t id_ = 0;
};

}  // namespace

ProcessResult run_process(const std::vector<std::string>& arguments,
                          const std::function<void(std::string_view)>& on_line,
                          const std::function<void()>& on_tick) {
  constexpr size_t tail_bytes = 2000;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw file_error("run", arguments[0], errno);
  const Descriptor reader(ends[0]);
  Child child(arguments, Descriptor(ends[1]));

  ProcessResult result;
  std::string line;
  std::array<char, 4096> buffer{};
  while (true) {
    if (on_tick) on_tick();
    pollfd waiting{.fd = reader.get(), .events = POLLIN};
    if (::poll(&waiting, 1, /*timeout=*/100) <= 0) continue;
    const ssize_t count = ::read(reader.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    const std::string_view piece(buffer.data(), count);
    result.output_tail += piece;
    result.output_tail.erase(0, result.output_tail.size() - std::min(result.output_tail.size(), tail_bytes));
    for (const char letter : piece) {
      if (letter != '\n') {
        line += letter;
        continue;
      }
      if (on_line) on_line(line);
      line.clear();
    }
  }
  if (on_line && !line.empty()) on_line(line);
  const int status = child.wait();
  if (WIFSIGNALED(status)) result.signal = WTERMSIG(status);
  if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
  return result;
}

void release_free_memory() {
#if defined(__GLIBC__)
  ::malloc_trim(0);
#endif
}

}  // namespace sixfold
