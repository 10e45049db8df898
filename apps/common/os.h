#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// What the front ends need of the system. Paths are UTF-8, and a failure leaves its reason in errno.
namespace cli::os {

inline constexpr int standard_input = 0, standard_error = 2;

// Returns a duplicate of standard output, and points that itself at standard error.
int take_standard_output();
bool is_terminal(int file);
int write_all(int file, std::string_view bytes);  // Returns 0, or the errno value.

int open_to_read(const std::string& path);
void close(int file);
int64_t read(int file, std::span<char> bytes);  // Ctrl-C ends its wait, with EINTR.
std::optional<uint64_t> size_if_regular(int file);
bool is_same_file(int file, const std::string& path);

std::FILE* open_to_write(const std::string& path);
bool flush_to_disk(std::FILE* file);

// Ctrl-C, unless it is ignored, as it is in a shell's background job. A request to end is SIGTERM or SIGHUP,
// or on Windows Ctrl-Break. The handler must be safe in a signal and in another thread.
void on_interrupt(void (*handler)());
void on_request_to_end(void (*handler)());
void wait_for_handler();    // Sleeps until one of those has run. It may return sooner.
void end_as_interrupted();  // So that a shell's loop stops too.

int64_t process_id();
uint64_t physical_memory_bytes();

}  // namespace cli::os
