#pragma once

#include <span>

#include "media/picture.h"

namespace sixfold {

// With Pillow's numbers, which a processor's settings use.
enum class Filter : uint8_t { lanczos = 1, bilinear = 2, bicubic = 3 };

// The very bytes that Pillow gives. A filter widens as the picture shrinks, so nothing aliases.
Picture resize(const Picture& picture, Extent size, Filter filter);

// The same with no rounding, for rows of cells of any number of floats: PyTorch's antialiased interpolation.
std::vector<float> resize(std::span<const float> cells, Extent from, Extent to, Filter filter);

}  // namespace sixfold
