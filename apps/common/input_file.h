#pragma once

#include <cstdint>
#include <string>

namespace cli {

// A file's bytes as they come, or for "-" those of standard input. Ctrl-C ends the wait for them.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }  // 0 if it is unknown.
  // Throws if `output`, which `flag` named, is this very file.
  void require_apart_from(const std::string& output, const std::string& flag = "-o") const;

  std::string read();  // Nothing at the end.
  std::string read_all(uint64_t limit_bytes);

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

// Throws if it cannot be read, or is the output too. A named pipe is left alone, as it can be opened only
// once.
void check_input(const std::string& path, const std::string& output, const std::string& flag = "-o");

// A file, or standard input for "-", in any encoding.
std::string read_input(const std::string& path);

}  // namespace cli
