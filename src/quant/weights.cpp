#include "quant/weights.h"

namespace sixfold {

TensorView Weights::tensor(std::string_view name) const {
  std::optional<TensorView> found = source_.find(name);
  if (!found) fail_internal(cat("the graph names the weight ", name, ", which its source lacks"));
  return std::move(*found);
}

std::optional<MatrixView> Weights::find_rounded(std::string_view name) const {
  return rounded_ == nullptr ? std::nullopt : find_matrix(*rounded_, name);
}

WeightFormat Weights::format_of(std::string_view name) const {
  const std::optional<MatrixView> stored = find_rounded(name);
  return stored ? stored->format : format_;
}

Matrix Weights::matrix(std::string_view name) const {
  const std::optional<MatrixView> stored = find_rounded(name);
  if (!stored) return round_to_nearest(name, format_);
  Matrix copy(*stored);
  for (const char* part : {"", ".multipliers", ".scales"}) rounded_->evict(cat(name, part));
  return copy;
}

Matrix Weights::round_to_nearest(std::string_view name, WeightFormat format) const {
  Matrix rounded = Matrix::quantise(name, tensor(name), format);
  source_.evict(name);
  return rounded;
}

std::vector<float> Weights::floats(std::string_view name) const {
  const std::optional<TensorView> changed = rounded_ == nullptr ? std::nullopt : rounded_->find(name);
  TensorView row = changed ? *changed : tensor(name);
  row.dims = {1, element_count(row.dims)};
  std::vector<float> values(row.dims[1]);
  Matrix::quantise(name, row, WeightFormat::f32).view().dequantise_row(0, values);
  (changed ? *rounded_ : source_).evict(name);
  return values;
}

}  // namespace sixfold
