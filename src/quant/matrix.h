#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/safetensors.h"

namespace sixfold {

enum class WeightFormat : uint8_t {
  f32,  // Unrounded. Only the reference back end takes it.
  f16,
  w8,  // int8 from -127 to 127, with one float scale for each row (output channel).
};

std::string_view name_of(WeightFormat format);
std::optional<WeightFormat> parse_weight_format(std::string_view name);

// A row-major [rows, columns] matrix in one weight format, which something else owns.
struct MatrixView {
  WeightFormat format = WeightFormat::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  std::span<const std::byte> values;  // float, Half or int8_t.
  std::span<const float> scales;      // One a row for w8, else none.

  MatrixView some_rows(int64_t first, int64_t count) const;
  void dequantise_row(int64_t row, std::span<float> out) const;
};

class Matrix {
 public:
  // Rounds a tensor of rank 2 and any float type. Refuses, by name, a value that is not finite in the format.
  static Matrix quantise(std::string_view name, const TensorView& tensor, WeightFormat format);

  // Adds columns of zeros until their number is a multiple of this.
  void pad_columns(int64_t multiple);

  MatrixView view() const { return {format_, rows_, columns_, values_, scales_}; }

 private:
  WeightFormat format_ = WeightFormat::f32;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::vector<std::byte> values_;
  std::vector<float> scales_;
};

// The size of a matrix in a format, scales included.
uint64_t matrix_bytes(WeightFormat format, int64_t rows, int64_t columns);

// A matrix is stored as the tensor `name` and, for w8, "<name>.scales".
inline constexpr size_t tensors_per_matrix = 2;
void store_matrix(SafetensorsWriter& file, std::string_view name, const MatrixView& matrix);
// Nothing if the file has no sound matrix of that name.
std::optional<MatrixView> find_matrix(const SafetensorsFile& file, std::string_view name);

}  // namespace sixfold
