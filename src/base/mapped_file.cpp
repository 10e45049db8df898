#include "base/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace sixfold {

MappedFile::MappedFile(const Path& path) {
  const Descriptor file = Descriptor::open_to_read(path);
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw file_error("read", path, errno);
  if (S_ISDIR(status.st_mode)) throw file_error("read", path, EISDIR);
  size_ = status.st_size;
  if (size_ == 0) return;
  void* address = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) throw file_error("map", path, errno);
  data_ = {static_cast<const std::byte*>(address),
           [address, size = size_](const std::byte*) { ::munmap(address, size); }};
}

void MappedFile::evict(std::span<const std::byte> part) const {
  if (part.empty()) return;
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<size_t>(part.data() - data_.get());
  const size_t start = offset / page * page;
  ::madvise(const_cast<std::byte*>(data_.get()) + start, offset - start + part.size(), MADV_DONTNEED);
}

}  // namespace sixfold
