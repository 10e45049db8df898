#include "output_file.h"

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "common/os.h"
#include "sixfold/sixfold.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

// Renaming would replace a link itself, and would find out about a folder only after all the work.
std::string file_behind(const std::string& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent))
    throw sixfold::Error(SIXFOLD_IO, "cannot write " + path + ": it is a folder", "name a file in it");
  return fs::is_symlink(path, absent) && fs::is_regular_file(path, absent) ? fs::canonical(path).string()
                                                                           : path;
}

std::string temporary_for(const std::string& path) {
  std::error_code absent;
  return fs::is_other(path, absent) ? "" : path + "." + std::to_string(os::process_id()) + ".partial";
}

}  // namespace

OutputFile::OutputFile(const std::string& path)
    : path_(file_behind(path)),
      temporary_(temporary_for(path_)),
      file_(os::open_to_write(is_stream() ? path_ : temporary_)) {
  check(file_ != nullptr);
  std::error_code ignored;  // Some file systems have no permissions.
  if (const fs::file_status earlier = fs::status(path_, ignored); fs::is_regular_file(earlier))
    fs::permissions(temporary_, earlier.permissions(), ignored);
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!is_stream()) std::remove(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size() &&
        (!is_stream() || std::fflush(file_) == 0));
}

void OutputFile::rewrite_start(std::string_view bytes) {
  check(std::fseek(file_, 0, SEEK_SET) == 0);
  write(bytes);
}

void OutputFile::publish() {
  if (is_stream()) return;
  check(os::flush_to_disk(file_) && std::fclose(std::exchange(file_, nullptr)) == 0);
  std::error_code error;
  fs::rename(temporary_, path_, error);
  errno = error.default_error_condition().value();
  check(!error);
}

void OutputFile::check(bool worked) const {
  if (worked) return;
  throw sixfold::Error(SIXFOLD_IO, "cannot write " + path_ + ": " + std::generic_category().message(errno),
                       "name a file in a folder that exists, that you may write and that has room");
}

}  // namespace cli
