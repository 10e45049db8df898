#pragma once

#include <map>
#include <string>

#include "base/json_field.h"
#include "quant/encoding.h"

namespace sixfold {

struct TensorPrecision {
  NumberType type = NumberType::int16;
  // The range that its integers cover. An fp16 tensor has one too, for ops that need integers.
  float low = 0;
  float high = 0;
  // The power of the rounding error over that of a typical row, as measured at the tensor's narrowest type:
  // int8 for keys and values, else int16.
  float noise = 0;
  bool is_cache = false;

  Encoding encoding() const { return Encoding::covering(type, low, high); }
  bool is_wide() const { return type != (is_cache ? NumberType::int8 : NumberType::int16); }
  bool operator==(const TensorPrecision& other) const = default;
};

// How each activation of a stage is held when it runs in integers. A tensor has the name of the node of the
// stage's graph that computes it; expand.h names the few that lie inside an op.
struct PrecisionPlan {
  std::map<std::string, TensorPrecision> tensors;

  const TensorPrecision& at(const std::string& tensor) const;

  // Every tensor that is wider than it could be, each as `name`, `type`, `noise` and `largest`.
  Json::Array wide_tensors() const;
  std::string cache_width() const;  // "int8", "int16", "f16", "mixed" or "none"

  static PrecisionPlan from_json(const JsonField& json);
  Json to_json() const;
  bool operator==(const PrecisionPlan& other) const = default;
};

}  // namespace sixfold
