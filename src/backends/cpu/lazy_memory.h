#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace sixfold::cpu {

// Zeroed, page-aligned memory that becomes resident only where it is used.
class LazyMemory {
 public:
  explicit LazyMemory(int64_t bytes);

  template <class T>
  T* as() const {
    return static_cast<T*>(data_.get());
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(void* address) const noexcept;
  };
  std::unique_ptr<void, Unmap> data_;
};

}  // namespace sixfold::cpu
