#include "base/mapped_file.h"

#include <algorithm>
#include <cerrno>

#include "base/os/files.h"

namespace sixfold {

MappedFile::MappedFile(const Path& path) {
  const Descriptor file = Descriptor::open_to_read(path);
  const std::optional<os::FileStatus> status = os::status_of(file.get());
  if (!status || status->is_folder) throw file_error("read", path, status ? EISDIR : errno);
  size_ = status->size;
  if (size_ == 0) return;
  const std::byte* start = os::map(file.get(), size_);
  if (start == nullptr) throw file_error("map", path, errno);
  data_ = {start, [size = size_](const std::byte* mapped) { os::unmap(mapped, size); }};
}

void MappedFile::evict(std::span<const std::byte> part) const {
  if (!data_ || part.empty()) return;
  // Reading a page makes its neighbours resident too, as far as one page table reaches.
  constexpr size_t reach = 2 << 20;
  const size_t offset = part.data() - data_.get();
  const size_t first = offset - std::min(offset, reach), end = std::min(offset + part.size() + reach, size_);
  os::evict(bytes().subspan(first, end - first));
}

}  // namespace sixfold
