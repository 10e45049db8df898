#pragma once

// An encoder's whole ops, written in primitives.

#include <span>

#include "graph/builder.h"
#include "graph/expand.h"

namespace sixfold {

// One head of an encoder_attention. Each value is [rows, d], and so is the result.
struct EncoderHead {
  Value q;  // Scaled already.
  Value k;
  Value v;
  Sight sight;
  std::optional<DistanceBias> bias;
  std::string bias_name;  // The same wherever the bias is.
};
Value encoder_attention_form(const StaticShape& shape, const EncoderHead& head);

// x is one sequence with no padding.
Value shift_rows_form(const Node& shift, Value x);

Value pool_form(const StaticShape& shape, const Node& pool, Value x);

}  // namespace sixfold
