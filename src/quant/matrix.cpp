#include "quant/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace sixfold {
namespace {

struct FormatInfo {
  WeightFormat format;
  std::string_view name;
  DType type;
};
constexpr std::array<FormatInfo, 4> formats = {{{WeightFormat::f32, "f32", DType::f32},
                                                {WeightFormat::f16, "f16", DType::f16},
                                                {WeightFormat::w8, "w8", DType::i8},
                                                {WeightFormat::w4, "w4", DType::u8}}};

DType type_of(WeightFormat format) { return formats.at(static_cast<size_t>(format)).type; }
int64_t scale_count(WeightFormat format, int64_t rows) { return is_integer(format) ? rows : 0; }

int64_t multipliers_per_row(WeightFormat format, int64_t columns) {
  return format == WeightFormat::w4 ? w4_block_count(columns) : 0;
}

int64_t elements_per_row(WeightFormat format, int64_t columns) {
  return format == WeightFormat::w4 ? (columns + 1) / 2 : columns;
}

size_t row_bytes(WeightFormat format, int64_t columns) {
  return elements_per_row(format, columns) * size_of(type_of(format));
}

int8_t low_nibble(std::byte pair) { return static_cast<int8_t>(static_cast<int8_t>(pair << 4) >> 4); }
int8_t high_nibble(std::byte pair) { return static_cast<int8_t>(static_cast<int8_t>(pair) >> 4); }

void unpack_nibbles(const std::byte* pairs, std::span<int8_t> out) {
  for (size_t i = 0; i < out.size() / 2; ++i) {
    out[2 * i] = low_nibble(pairs[i]);
    out[2 * i + 1] = high_nibble(pairs[i]);
  }
  if (out.size() % 2 != 0) out.back() = low_nibble(pairs[out.size() / 2]);
}

// `pairs` starts as zeros.
void pack_nibbles(std::span<const int8_t> integers, std::span<std::byte> pairs) {
  for (size_t i = 0; i < integers.size(); ++i)
    pairs[i / 2] |= static_cast<std::byte>((integers[i] & 0xF) << (i % 2 * 4));
}

// The largest magnitude. A NaN's bits sort above infinity's, so it is never missed.
float largest_magnitude(std::span<const float> row) {
  uint32_t bits = 0;
  for (const float value : row) bits = std::max(bits, std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU);
  return std::bit_cast<float>(bits);
}

// QNN refuses a scale of zero, and a subnormal one could not be divided by.
float usable_scale(float scale) { return std::max(scale, std::numeric_limits<float>::min()); }

void round_to_steps(std::span<const float> values, float step, int8_t* out) {
  // Adding and taking away this number rounds to nearest, ties to even, without a library call.
  constexpr float rounder = 0x1.8p23F;
  for (size_t i = 0; i < values.size(); ++i)
    out[i] = static_cast<int8_t>((values[i] / step + rounder) - rounder);
}

float round_row_to_int8(std::span<const float> row, float largest, std::span<int8_t> out) {
  const float scale = usable_scale(largest / 127);
  round_to_steps(row, scale, out.data());
  return scale;
}

// The least step that clips nothing.
float w4_step(std::span<const float> values) {
  const auto [least, most] = std::ranges::minmax(values);
  return std::max(least / w4_min, most / w4_max);
}

float round_row_to_w4(std::span<const float> row, std::span<uint8_t> multipliers, std::span<std::byte> out) {
  const float scale = usable_scale(w4_step(row) / w4_max_multiplier);
  for (size_t b = 0; b < multipliers.size(); ++b) {
    const auto block = row.subspan(b * w4_block, std::min<size_t>(w4_block, row.size() - b * w4_block));
    const float multiplier = std::clamp<float>(std::ceil(w4_step(block) / scale), 1, w4_max_multiplier);
    multipliers[b] = static_cast<uint8_t>(multiplier);
    std::array<int8_t, w4_block> integers{};
    round_to_steps(block, scale * multiplier, integers.data());
    pack_nibbles(std::span(integers).first(block.size()), out.subspan(b * w4_block / 2));
  }
  return scale;
}

int64_t columns_of(std::span<const int8_t> integers, std::span<const float> scales) {
  ensure(!scales.empty() && integers.size() % scales.size() == 0, "a matrix needs one scale for each row");
  ensure(std::ranges::all_of(scales, [](float scale) { return std::isnormal(scale) && scale > 0; }),
         "a matrix's scales must be positive and normal");
  return std::ssize(integers) / std::ssize(scales);
}

std::optional<std::span<const std::byte>> find_part(const SafetensorsFile& file, std::string_view name,
                                                    std::string_view part, DType type, const Dims& dims) {
  const std::optional<TensorView> tensor = file.find(cat(name, ".", part));
  if (!tensor || tensor->type != type || tensor->dims != dims) return std::nullopt;
  return tensor->bytes;
}

// Until here, `columns` counts a row's bytes.
std::optional<MatrixView> with_w4_parts(const SafetensorsFile& file, std::string_view name,
                                        MatrixView matrix) {
  const auto count = find_part(file, name, "columns", DType::i32, {1});
  if (!count) return std::nullopt;
  int32_t columns = 0;
  std::memcpy(&columns, count->data(), sizeof columns);
  if (columns < 1 || elements_per_row(WeightFormat::w4, columns) != matrix.columns) return std::nullopt;
  const auto multipliers =
      find_part(file, name, "multipliers", DType::u8, {matrix.rows, w4_block_count(columns)});
  if (!multipliers) return std::nullopt;
  matrix.columns = columns;
  matrix.multipliers = view_as<uint8_t>(*multipliers);
  return matrix;
}

}  // namespace

std::string_view name_of(WeightFormat format) { return formats.at(static_cast<size_t>(format)).name; }

std::optional<WeightFormat> parse_weight_format(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &FormatInfo::name);
  return found == formats.end() ? std::nullopt : std::optional(found->format);
}

MatrixView MatrixView::some_rows(int64_t first, int64_t count) const {
  ensure(first >= 0 && count >= 0 && first + count <= rows, "some_rows is out of range");
  const size_t bytes = row_bytes(format, columns), blocks = multipliers_per_row(format, columns);
  return {format,
          count,
          columns,
          values.subspan(first * bytes, count * bytes),
          scales.empty() ? scales : scales.subspan(first, count),
          multipliers.subspan(first * blocks, count * blocks)};
}

void MatrixView::dequantise_row(int64_t row, std::span<float> out) const {
  ensure(row >= 0 && row < rows && std::ssize(out) == columns, "dequantise_row is out of range");
  const auto bytes = values.subspan(row * row_bytes(format, columns));
  if (!is_integer(format)) return to_float(type_of(format), bytes.data(), out);
  const float scale = scales[row];
  if (format == WeightFormat::w8) {
    const auto integers = view_as<int8_t>(bytes);
    for (int64_t i = 0; i < columns; ++i) out[i] = static_cast<float>(integers[i]) * scale;
    return;
  }
  const uint8_t* multiplier = &multipliers[row * w4_block_count(columns)];
  std::array<int8_t, w4_block> integers{};
  for (int64_t first = 0; first < columns; first += w4_block, ++multiplier) {
    const int64_t count = std::min(w4_block, columns - first);
    unpack_nibbles(&bytes[first / 2], std::span(integers).first(count));
    const int factor = *multiplier;
    for (int64_t i = 0; i < count; ++i) out[first + i] = static_cast<float>(integers[i] * factor) * scale;
  }
}

void MatrixView::row_integers(int64_t row, std::span<int8_t> out) const {
  ensure(is_integer(format) && row >= 0 && row < rows && std::ssize(out) == columns,
         "row_integers needs a row of integers");
  const std::byte* bytes = &values[row * row_bytes(format, columns)];
  if (format == WeightFormat::w4) return unpack_nibbles(bytes, out);
  std::memcpy(out.data(), bytes, out.size());
}

Matrix::Matrix(WeightFormat format, int64_t rows, int64_t columns)
    : format_(format),
      rows_(rows),
      columns_(columns),
      values_(rows * row_bytes(format, columns)),
      scales_(scale_count(format, rows)),
      multipliers_(rows * multipliers_per_row(format, columns), 1) {}

Matrix::Matrix(const MatrixView& view)
    : format_(view.format),
      rows_(view.rows),
      columns_(view.columns),
      values_(view.values.begin(), view.values.end()),
      scales_(view.scales.begin(), view.scales.end()),
      multipliers_(view.multipliers.begin(), view.multipliers.end()) {}

std::span<std::byte> Matrix::row_values(int64_t row) {
  const size_t bytes = row_bytes(format_, columns_);
  return std::span(values_).subspan(row * bytes, bytes);
}

Matrix Matrix::quantise(std::string_view name, const TensorView& tensor, WeightFormat format) {
  ensure(tensor.dims.size() == 2, "only a matrix can be quantised");
  Matrix matrix(format, tensor.dims[0], tensor.dims[1]);
  const int64_t blocks = multipliers_per_row(format, matrix.columns_);

  std::vector<float> row(matrix.columns_);
  for (int64_t r = 0; r < matrix.rows_; ++r) {
    to_float(tensor.type, tensor.bytes.data() + r * row.size() * size_of(tensor.type), row);
    const float largest = largest_magnitude(row);
    if (!std::isfinite(largest) || (format == WeightFormat::f16 && largest > half_max))
      throw Error(Code::bad_checkpoint,
                  {.cause = cat("row ", r, " of the weight ", name, " holds ", largest,
                                ", which is not finite in ", name_of(format)),
                   .remedy = "the checkpoint is damaged or its training diverged; get a sound copy"});
    const auto out = matrix.row_values(r);
    switch (format) {
      case WeightFormat::f32: std::ranges::copy(row, view_as_mutable<float>(out).begin()); break;
      case WeightFormat::f16: float_to_half(row, view_as_mutable<Half>(out)); break;
      case WeightFormat::w8:
        matrix.scales_[r] = round_row_to_int8(row, largest, view_as_mutable<int8_t>(out));
        break;
      case WeightFormat::w4:
        matrix.scales_[r] =
            round_row_to_w4(row, std::span(matrix.multipliers_).subspan(r * blocks, blocks), out);
        break;
    }
  }
  return matrix;
}

Matrix Matrix::w8(std::span<const int8_t> integers, std::vector<float> scales) {
  Matrix matrix(WeightFormat::w8, std::ssize(scales), columns_of(integers, scales));
  ensure(std::ranges::count(integers, -128) == 0, "w8 holds -127 to 127");
  std::ranges::copy(std::as_bytes(integers), matrix.values_.begin());
  matrix.scales_ = std::move(scales);
  return matrix;
}

Matrix Matrix::w4(std::span<const int8_t> integers, std::vector<uint8_t> multipliers,
                  std::vector<float> scales) {
  Matrix matrix(WeightFormat::w4, std::ssize(scales), columns_of(integers, scales));
  ensure(std::ranges::all_of(integers, [](int value) { return value >= w4_min && value <= w4_max; }),
         "w4 holds -8 to 7");
  ensure(multipliers.size() == matrix.multipliers_.size() &&
             std::ranges::all_of(multipliers,
                                 [](int value) { return value >= 1 && value <= w4_max_multiplier; }),
         "w4 needs a multiplier from 1 to 16 for each block");
  for (int64_t row = 0; row < matrix.rows_; ++row)
    pack_nibbles(integers.subspan(row * matrix.columns_, matrix.columns_), matrix.row_values(row));
  matrix.multipliers_ = std::move(multipliers);
  matrix.scales_ = std::move(scales);
  return matrix;
}

Matrix Matrix::some_columns(const MatrixView& view, int64_t first, int64_t count) {
  ensure(view.format != WeightFormat::w4 && first >= 0 && first + count <= view.columns,
         "these columns cannot be cut out");
  Matrix part(view.format, view.rows, count);
  for (int64_t row = 0; row < view.rows; ++row)
    std::ranges::copy(
        view.some_rows(row, 1).values.subspan(row_bytes(view.format, first), row_bytes(view.format, count)),
        part.row_values(row).begin());
  part.scales_.assign(view.scales.begin(), view.scales.end());
  return part;
}

void Matrix::pad_columns(int64_t multiple) {
  const int64_t columns = (columns_ + multiple - 1) / multiple * multiple;
  if (columns == columns_) return;
  Matrix padded(format_, rows_, columns);
  for (int64_t row = 0; row < rows_; ++row) {
    const MatrixView old = view().some_rows(row, 1);
    std::ranges::copy(old.values, padded.row_values(row).begin());
    std::ranges::copy(old.multipliers,
                      padded.multipliers_.begin() + row * multipliers_per_row(format_, columns));
  }
  padded.scales_ = std::move(scales_);
  *this = std::move(padded);
}

uint64_t matrix_bytes(WeightFormat format, int64_t rows, int64_t columns) {
  return rows * (row_bytes(format, columns) + multipliers_per_row(format, columns)) +
         scale_count(format, rows) * sizeof(float);
}

void store_matrix(SafetensorsWriter& file, std::string_view name, const MatrixView& matrix) {
  file.add(name, type_of(matrix.format), {matrix.rows, elements_per_row(matrix.format, matrix.columns)},
           matrix.values);
  if (is_integer(matrix.format))
    file.add(cat(name, ".scales"), DType::f32, {matrix.rows}, std::as_bytes(matrix.scales));
  if (matrix.format != WeightFormat::w4) return;
  file.add(cat(name, ".multipliers"), DType::u8, {matrix.rows, w4_block_count(matrix.columns)},
           std::as_bytes(matrix.multipliers));
  const auto columns = static_cast<int32_t>(matrix.columns);
  file.add(cat(name, ".columns"), DType::i32, {1}, std::as_bytes(std::span(&columns, 1)));
}

std::optional<MatrixView> find_matrix(const SafetensorsFile& file, std::string_view name) {
  const std::optional<TensorView> values = file.find(name);
  if (!values || values->dims.size() != 2) return std::nullopt;
  const auto* info = std::ranges::find(formats, values->type, &FormatInfo::type);
  if (info == formats.end()) return std::nullopt;
  MatrixView matrix{info->format, values->dims[0], values->dims[1], values->bytes};
  if (!is_integer(matrix.format)) return matrix;
  const auto scales = find_part(file, name, "scales", DType::f32, {matrix.rows});
  if (!scales) return std::nullopt;
  matrix.scales = view_as<float>(*scales);
  return matrix.format == WeightFormat::w4 ? with_w4_parts(file, name, matrix) : matrix;
}

}  // namespace sixfold
