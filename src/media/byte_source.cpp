#include "media/byte_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

namespace sixfold {
namespace {

constexpr size_t piece_bytes = 1 << 16;

Descriptor open_standard_input() {
  if (::isatty(STDIN_FILENO))
    throw Error(Code::bad_input,
                {.cause = "standard input is a terminal", .remedy = "name a file, or pipe one in"});
  const int copy = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw file_error("read", "standard input", errno);
  return Descriptor(copy);
}

uint64_t byte_at(std::string_view bytes, size_t offset) {
  return offset < bytes.size() ? static_cast<uint8_t>(bytes[offset]) : 0;
}

}  // namespace

ByteSource::ByteSource(const Path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      file_(path == "-" ? open_standard_input() : Descriptor::open_to_read(path)) {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) throw file_error("read", name_, errno);
  if (!S_ISREG(status.st_mode)) return;
  origin_ = std::clamp<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0, status.st_size);
  size_ = status.st_size - origin_;
}

ByteSource::ByteSource(std::span<const std::byte> bytes, std::string name)
    : name_(std::move(name)), memory_(bytes), size_(bytes.size()) {}

bool ByteSource::fetch() {
  buffer_.erase(0, std::exchange(taken_, 0));
  const uint64_t next = position_ + buffer_.size();
  if (has_ended_ || (size_ && next >= *size_)) return false;
  const size_t wanted = size_ ? std::min<uint64_t>(piece_bytes, *size_ - next) : piece_bytes;
  if (file_.get() < 0) {
    buffer_.append(reinterpret_cast<const char*>(&memory_[next]), wanted);
    return true;
  }
  std::array<char, piece_bytes> piece;
  while (true) {
    const ssize_t count = size_ ? ::pread(file_.get(), piece.data(), wanted, origin_ + next)
                                : ::read(file_.get(), piece.data(), wanted);
    if (count >= 0) {
      buffer_.append(piece.data(), count);
      has_ended_ = count == 0;
      return !has_ended_;
    }
    if (errno == EAGAIN) {  // Whoever made the pipe left it non-blocking.
      pollfd readable{.fd = file_.get(), .events = POLLIN};
      ::poll(&readable, 1, /*timeout=*/-1);
    } else if (errno != EINTR) {
      throw file_error("read", name_, errno);
    }
  }
}

std::string_view ByteSource::peek(size_t count) {
  while (buffer_.size() - taken_ < count && fetch()) {
  }
  return std::string_view(buffer_).substr(taken_, count);
}

std::string_view ByteSource::read(size_t most, size_t unit) {
  peek(std::min(most, unit));
  const std::string_view bytes = peek(std::min(most, buffer_.size() - taken_) / unit * unit);
  taken_ += bytes.size();
  position_ += bytes.size();
  return bytes;
}

bool ByteSource::skip(uint64_t count) {
  if (size_ && count > buffer_.size() - taken_) {
    const uint64_t left = *size_ - std::min(position_, *size_);
    seek(position_ + std::min(count, left));
    return count <= left;
  }
  while (count > 0) {
    const size_t passed = read(count).size();
    if (passed == 0) return false;
    count -= passed;
  }
  return true;
}

void ByteSource::seek(uint64_t position) {
  ensure(size_.has_value(), "a pipe cannot seek");
  buffer_.clear();
  taken_ = 0;
  has_ended_ = false;
  position_ = position;
}

void ByteSource::spool() {
  const char* folder = std::getenv("TMPDIR");
  std::string path = cat(folder && *folder ? folder : "/tmp", "/sixfold-XXXXXX");
  const auto failure = [&] {
    return Error(Code::io, {.cause = file_error(cat("copy ", name_, " to"), path, errno).cause(),
                            .remedy = "name a file rather than a pipe, or set TMPDIR to a folder with room"});
  };
  Descriptor copy(::mkostemp(path.data(), O_CLOEXEC));
  if (copy.get() < 0) throw failure();
  ::unlink(path.c_str());
  uint64_t copied = 0;
  for (std::string_view rest; !rest.empty() || !(rest = read(piece_bytes)).empty();) {
    const ssize_t count = ::write(copy.get(), rest.data(), rest.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw failure();
    rest.remove_prefix(count);
    copied += count;
  }
  file_ = std::move(copy);
  size_ = copied;
  seek(0);
}

uint64_t big_endian(std::string_view bytes, size_t offset, size_t size) {
  uint64_t number = 0;
  for (size_t i = 0; i < size; ++i) number = number << 8 | byte_at(bytes, offset + i);
  return number;
}

uint64_t little_endian(std::string_view bytes, size_t offset, size_t size) {
  uint64_t number = 0;
  for (size_t i = 0; i < size; ++i) number |= byte_at(bytes, offset + i) << (8 * i);
  return number;
}

}  // namespace sixfold
