#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace sixfold {

// A row-major tensor that its source owns. Its bytes may have any alignment.
struct TensorView {
  DType type = DType::f32;
  Dims dims;
  std::span<const std::byte> bytes;
};

// Named tensors: a checkpoint, a bundle's weight file, or a test's random numbers.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  virtual std::optional<TensorView> find(std::string_view name) const = 0;
  virtual std::vector<std::string> names() const = 0;
  // A hint that this tensor will not be read again soon, which keeps a pass over all weights small.
  virtual void evict(std::string_view /*name*/) const {}
};

}  // namespace sixfold
