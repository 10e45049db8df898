#pragma once

#include <string_view>
#include <vector>

#include "base/weight_source.h"
#include "quant/matrix.h"

namespace sixfold {

// A checkpoint's weights as a back end compiles them: each is rounded when asked for and not kept, so a model
// passes through memory one matrix at a time. The source must outlive this.
class Weights {
 public:
  Weights(const WeightSource& source, WeightFormat format) : source_(source), format_(format) {}

  WeightFormat format() const { return format_; }
  Matrix matrix(std::string_view name) const;
  // A small weight of any rank, such as a gain or a bias, unrounded.
  std::vector<float> floats(std::string_view name) const;

 private:
  TensorView tensor(std::string_view name) const;

  const WeightSource& source_;
  WeightFormat format_;
};

}  // namespace sixfold
