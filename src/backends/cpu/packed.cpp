#include "backends/cpu/packed.h"

#include <cstring>

namespace sixfold::cpu {
namespace {

DType type_of(WeightFormat format) { return format == WeightFormat::w8 ? DType::i8 : DType::f16; }

Dims packed_dims(WeightFormat format, int64_t rows, int64_t columns) {
  const int64_t group = format == WeightFormat::w8 ? w8_group : 1;
  return {divide_up(rows, panel_width), divide_up(columns, group), panel_width, group};
}

// Deals each row out to its panel, `piece` bytes at a time.
template <int64_t piece>
std::vector<std::byte> interleave(const MatrixView& matrix) {
  const int64_t row_bytes = std::ssize(matrix.values) / matrix.rows, whole = row_bytes / piece * piece;
  const int64_t panel_bytes = round_up(row_bytes, piece) * panel_width;
  std::vector<std::byte> packed(divide_up(matrix.rows, panel_width) * panel_bytes);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const std::byte* in = &matrix.values[row * row_bytes];
    std::byte* out = &packed[row / panel_width * panel_bytes + row % panel_width * piece];
    for (int64_t at = 0; at < whole; at += piece) std::memcpy(out + at * panel_width, in + at, piece);
    if (whole < row_bytes) std::memcpy(out + whole * panel_width, in + whole, row_bytes - whole);
  }
  return packed;
}

}  // namespace

PackedMatrix::PackedMatrix(const MatrixView& matrix)
    : count_(divide_up(matrix.rows, panel_width)),
      depth_(matrix.columns),
      values_(matrix.format == WeightFormat::w8 ? interleave<w8_group>(matrix)
                                                : interleave<sizeof(Half)>(matrix)),
      scales_(matrix.scales.begin(), matrix.scales.end()) {
  scales_.resize(round_up(std::ssize(scales_), panel_width));
}

Panels PackedMatrix::panels() const {
  return {{values_.data(), std::ssize(values_) / count_},
          scales_.empty() ? nullptr : scales_.data(),
          count_,
          depth_};
}

void store_packed(SafetensorsWriter& file, std::string_view name, const MatrixView& matrix) {
  const PackedMatrix packed(matrix);
  const Panels panels = packed.panels();
  file.add(name, type_of(matrix.format), packed_dims(matrix.format, matrix.rows, matrix.columns),
           {panels.values.data, panels.values[panels.count]});
  if (panels.scales == nullptr) return;
  const std::span<const float> scales(panels.scales, panels.count * panel_width);
  file.add(cat(name, ".scales"), DType::f32, {std::ssize(scales)}, std::as_bytes(scales));
}

std::optional<Panels> find_packed(const SafetensorsFile& file, std::string_view name, WeightFormat format,
                                  int64_t rows, int64_t columns) {
  const Dims dims = packed_dims(format, rows, columns);
  const std::optional<TensorView> values = file.find(name);
  if (!values || values->type != type_of(format) || values->dims != dims) return std::nullopt;
  Panels panels{{values->bytes.data(), std::ssize(values->bytes) / dims[0]}, nullptr, dims[0], columns};
  if (format != WeightFormat::w8) return panels;
  const std::optional<TensorView> scales = file.find(cat(name, ".scales"));
  if (!scales || scales->type != DType::f32 || scales->dims != Dims{dims[0] * panel_width})
    return std::nullopt;
  panels.scales = view_as<float>(scales->bytes).data();
  return panels;
}

}  // namespace sixfold::cpu
