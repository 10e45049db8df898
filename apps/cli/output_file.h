#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace cli {

// A file that appears whole or not at all, and until then leaves an earlier one as it is. A pipe or a device
// is written as it goes.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  bool is_stream() const { return temporary_.empty(); }
  void write(std::string_view bytes);
  void rewrite_start(std::string_view bytes);  // The last thing before publish().
  void publish();

 private:
  void check(bool worked) const;

  std::string path_;
  std::string temporary_;
  std::FILE* file_;
};

}  // namespace cli
