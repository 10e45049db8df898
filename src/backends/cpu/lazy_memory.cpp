#include "backends/cpu/lazy_memory.h"

#include <sys/mman.h>

#include "base/error.h"

namespace sixfold::cpu {

LazyMemory::LazyMemory(int64_t bytes) : data_(nullptr, Unmap{static_cast<size_t>(bytes)}) {
  if (bytes == 0) return;
  void* address =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED)
    throw Error(Code::out_of_memory, {.cause = cat("cannot reserve ", format_bytes(bytes), " of memory"),
                                      .remedy = "choose a smaller --ctx, or a smaller model"});
  data_.reset(address);
  ::madvise(address, bytes, MADV_HUGEPAGE);  // Only a hint, worth a few percent; it may be refused.
}

void LazyMemory::Unmap::operator()(void* address) const noexcept { ::munmap(address, bytes); }

}  // namespace sixfold::cpu
