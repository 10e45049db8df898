#include "input_file.h"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "console.h"
#include "format.h"
#include "os.h"

namespace cli {

InputFile::InputFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  if (std::error_code absent; path != "-" && std::filesystem::is_directory(path, absent))
    throw sixfold::Error(SIXFOLD_IO, name_ + " is a folder", "name a file");
  descriptor_ = path == "-" ? os::standard_input : os::open_to_read(path);
  if (descriptor_ < 0) fail();
  size_ = os::size_if_regular(descriptor_).value_or(0);
}

InputFile::~InputFile() {
  if (descriptor_ != os::standard_input) os::close(descriptor_);
}

void InputFile::require_apart_from(const std::string& output, const std::string& flag) const {
  if (os::is_same_file(descriptor_, output))
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, output + " is the input too, and would be lost",
                         "give " + flag + " another name");
}

std::string InputFile::read() {
  std::string bytes(65536, 0);
  while (!Console::interrupted()) {
    const int64_t count = os::read(descriptor_, bytes);
    if (count >= 0) return bytes.erase(count);
    if (errno != EINTR && errno != EAGAIN) fail();
  }
  throw sixfold::Error(SIXFOLD_CANCELLED, "reading " + name_ + " was cancelled", "run the command again");
}

std::string InputFile::read_all(uint64_t limit_bytes) {
  std::string bytes;
  while (std::max<uint64_t>(size_, bytes.size()) <= limit_bytes) {
    const std::string piece = read();
    if (piece.empty()) return bytes;
    bytes += piece;
  }
  throw sixfold::Error(SIXFOLD_BAD_INPUT, name_ + " is larger than the limit of " + format_bytes(limit_bytes),
                       "check that it is the right one");
}

void InputFile::fail() const {
  const int error = errno;
  throw sixfold::Error(error == ENOENT ? SIXFOLD_NOT_FOUND : SIXFOLD_IO,
                       "cannot read " + name_ + ": " + std::generic_category().message(error),
                       descriptor_ == os::standard_input ? "give the text as an argument or in a file"
                                                         : "check the path, and that you may read it");
}

void check_input(const std::string& path, const std::string& output, const std::string& flag) {
  if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored))
    InputFile(path).require_apart_from(output, flag);
}

std::string read_input(const std::string& path) {
  constexpr uint64_t limit_bytes = 100'000'000;
  return path == "-" ? sixfold::decode_text(InputFile(path).read_all(limit_bytes), "standard input")
                     : sixfold::read_text(path);
}

}  // namespace cli
