#include "quant/weights.h"

namespace sixfold {

TensorView Weights::tensor(std::string_view name) const {
  std::optional<TensorView> found = source_.find(name);
  if (!found) fail_internal(cat("the graph names the weight ", name, ", which its source lacks"));
  return std::move(*found);
}

Matrix Weights::matrix(std::string_view name) const {
  Matrix rounded = Matrix::quantise(name, tensor(name), format_);
  source_.evict(name);
  return rounded;
}

std::vector<float> Weights::floats(std::string_view name) const {
  TensorView row = tensor(name);
  row.dims = {1, element_count(row.dims)};
  std::vector<float> values(row.dims[1]);
  Matrix::quantise(name, row, WeightFormat::f32).view().dequantise_row(0, values);
  return values;
}

}  // namespace sixfold
