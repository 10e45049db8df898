#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "os.h"

namespace cli::os {
namespace {

std::atomic<void (*)()> interrupt_handler, end_handler;

// The one kind of semaphore that a signal's handler may post.
sem_t* const handled = [] {
  static sem_t semaphore;
  ::sem_init(&semaphore, /*pshared=*/0, /*value=*/0);
  return &semaphore;
}();

void on_signal(int signal) {
  if (signal == SIGHUP)
    std::signal(SIGHUP, SIG_IGN);  // One hang-up comes from both the shell and the kernel.
  (signal == SIGINT ? interrupt_handler : end_handler).load()();
  ::sem_post(handled);
}

}  // namespace

int take_standard_output() {
  // A closed pipe and a file-size limit then fail the write, which is reported, rather than the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A stream that was closed must not be mistaken for the next file that is opened.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  const int results = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return results;
}

bool is_terminal(int file) { return ::isatty(file) != 0; }

int write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd room{.fd = file, .events = POLLOUT};
      ::poll(&room, 1, /*timeout=*/-1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

int open_to_read(const std::string& path) { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); }

void close(int file) { ::close(file); }

int64_t read(int file, std::span<char> bytes) {
  pollfd ready{.fd = file, .events = POLLIN};
  if (::poll(&ready, 1, /*timeout=*/-1) < 0 && errno == EINTR) return -1;
  return ::read(file, bytes.data(), bytes.size());
}

std::optional<uint64_t> size_if_regular(int file) {
  struct stat status{};
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

bool is_same_file(int file, const std::string& path) {
  struct stat own{}, other{};
  return ::fstat(file, &own) == 0 && ::stat(path.c_str(), &other) == 0 && own.st_dev == other.st_dev &&
         own.st_ino == other.st_ino;
}

std::FILE* open_to_write(const std::string& path) { return std::fopen(path.c_str(), "wbe"); }

bool flush_to_disk(std::FILE* file) { return std::fflush(file) == 0 && ::fsync(::fileno(file)) == 0; }

void on_interrupt(void (*handler)()) {
  interrupt_handler = handler;
  if (std::signal(SIGINT, on_signal) == SIG_IGN) std::signal(SIGINT, SIG_IGN);
}

void on_request_to_end(void (*handler)()) {
  end_handler = handler;
  std::signal(SIGTERM, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

void wait_for_handler() { ::sem_wait(handled); }

void end_as_interrupted() {
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

int64_t process_id() { return ::getpid(); }

uint64_t physical_memory_bytes() { return uint64_t{1} * ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE); }

}  // namespace cli::os
