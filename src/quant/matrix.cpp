#include "quant/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace sixfold {
namespace {

struct FormatInfo {
  WeightFormat format;
  std::string_view name;
  DType type;
};
constexpr std::array<FormatInfo, 3> formats = {{{WeightFormat::f32, "f32", DType::f32},
                                                {WeightFormat::f16, "f16", DType::f16},
                                                {WeightFormat::w8, "w8", DType::i8}}};

DType type_of(WeightFormat format) { return formats.at(static_cast<size_t>(format)).type; }
int64_t scale_count(WeightFormat format, int64_t rows) { return format == WeightFormat::w8 ? rows : 0; }

// The largest magnitude. A NaN's bits sort above infinity's, so it is never missed.
float largest_magnitude(std::span<const float> row) {
  uint32_t bits = 0;
  for (const float value : row) bits = std::max(bits, std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU);
  return std::bit_cast<float>(bits);
}

float round_row_to_int8(std::span<const float> row, float largest, std::span<int8_t> out) {
  // QNN refuses a scale of zero, and a subnormal one could not be divided by.
  const float scale = std::max(largest / 127, std::numeric_limits<float>::min());
  // Adding and taking away this number rounds to nearest, ties to even, without a library call.
  constexpr float rounder = 0x1.8p23F;
  for (size_t i = 0; i < row.size(); ++i) out[i] = static_cast<int8_t>((row[i] / scale + rounder) - rounder);
  return scale;
}

}  // namespace

std::string_view name_of(WeightFormat format) { return formats.at(static_cast<size_t>(format)).name; }

std::optional<WeightFormat> parse_weight_format(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &FormatInfo::name);
  return found == formats.end() ? std::nullopt : std::optional(found->format);
}

MatrixView MatrixView::some_rows(int64_t first, int64_t count) const {
  ensure(first >= 0 && count >= 0 && first + count <= rows, "some_rows is out of range");
  const size_t row_bytes = columns * size_of(type_of(format));
  return {format, count, columns, values.subspan(first * row_bytes, count * row_bytes),
          scales.empty() ? scales : scales.subspan(first, count)};
}

void MatrixView::dequantise_row(int64_t row, std::span<float> out) const {
  ensure(row >= 0 && row < rows && std::ssize(out) == columns, "dequantise_row is out of range");
  const auto bytes = values.subspan(row * columns * size_of(type_of(format)));
  if (format != WeightFormat::w8) return to_float(type_of(format), bytes.data(), out);
  const auto integers = view_as<int8_t>(bytes);
  for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<float>(integers[i]) * scales[row];
}

Matrix Matrix::quantise(std::string_view name, const TensorView& tensor, WeightFormat format) {
  ensure(tensor.dims.size() == 2, "only a matrix can be quantised");
  Matrix matrix;
  matrix.format_ = format;
  matrix.rows_ = tensor.dims[0];
  matrix.columns_ = tensor.dims[1];
  const size_t row_bytes = matrix.columns_ * size_of(type_of(format));
  matrix.values_.resize(matrix.rows_ * row_bytes);
  matrix.scales_.resize(scale_count(format, matrix.rows_));

  std::vector<float> row(matrix.columns_);
  for (int64_t r = 0; r < matrix.rows_; ++r) {
    to_float(tensor.type, tensor.bytes.data() + r * row.size() * size_of(tensor.type), row);
    const float largest = largest_magnitude(row);
    if (!std::isfinite(largest) || (format == WeightFormat::f16 && largest > half_max))
      throw Error(Code::bad_checkpoint,
                  {.cause = cat("row ", r, " of the weight ", name, " holds ", largest,
                                ", which is not finite in ", name_of(format)),
                   .remedy = "the checkpoint is damaged or its training diverged; get a sound copy"});
    const auto out = std::span(matrix.values_).subspan(r * row_bytes, row_bytes);
    switch (format) {
      case WeightFormat::f32: std::ranges::copy(row, view_as_mutable<float>(out).begin()); break;
      case WeightFormat::f16: float_to_half(row, view_as_mutable<Half>(out)); break;
      case WeightFormat::w8:
        matrix.scales_[r] = round_row_to_int8(row, largest, view_as_mutable<int8_t>(out));
        break;
    }
  }
  return matrix;
}

void Matrix::pad_columns(int64_t multiple) {
  const int64_t columns = (columns_ + multiple - 1) / multiple * multiple;
  if (columns == columns_) return;
  const size_t element_bytes = size_of(type_of(format_));
  std::vector<std::byte> padded(rows_ * columns * element_bytes);
  for (int64_t row = 0; row < rows_; ++row)
    std::copy_n(&values_[row * columns_ * element_bytes], columns_ * element_bytes,
                &padded[row * columns * element_bytes]);
  values_ = std::move(padded);
  columns_ = columns;
}

uint64_t matrix_bytes(WeightFormat format, int64_t rows, int64_t columns) {
  return rows * columns * size_of(type_of(format)) + scale_count(format, rows) * sizeof(float);
}

void store_matrix(SafetensorsWriter& file, std::string_view name, const MatrixView& matrix) {
  file.add(name, type_of(matrix.format), {matrix.rows, matrix.columns}, matrix.values);
  if (!matrix.scales.empty())
    file.add(cat(name, ".scales"), DType::f32, {matrix.rows}, std::as_bytes(matrix.scales));
}

std::optional<MatrixView> find_matrix(const SafetensorsFile& file, std::string_view name) {
  const std::optional<TensorView> values = file.find(name);
  if (!values || values->dims.size() != 2) return std::nullopt;
  const auto* info = std::ranges::find(formats, values->type, &FormatInfo::type);
  if (info == formats.end()) return std::nullopt;
  MatrixView matrix{info->format, values->dims[0], values->dims[1], values->bytes, {}};
  if (matrix.format != WeightFormat::w8) return matrix;
  const std::optional<TensorView> scales = file.find(cat(name, ".scales"));
  if (!scales || scales->type != DType::f32 || scales->dims != Dims{matrix.rows}) return std::nullopt;
  matrix.scales = view_as<float>(scales->bytes);
  return matrix;
}

}  // namespace sixfold
