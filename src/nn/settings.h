#pragma once

// The parts of config.json that several families share.

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/json_field.h"

namespace sixfold {

// A count or a width: positive, and small enough that products of them cannot overflow.
int64_t read_size(const JsonField& setting);
int64_t read_size(const JsonField& setting, int64_t fallback);
double read_positive(const JsonField& setting, double fallback);

// For a setting that changes the arithmetic: an error unless it is absent or has one of these values.
void require_one_of(const JsonField& setting, const Json::Array& implemented);

struct Heads {
  int64_t queries = 0;
  int64_t keys = 0;  // And values.
  int64_t size = 0;
};
// With no `num_key_value_heads` there are `default_keys`, or as many as queries if that is 0.
Heads read_heads(const JsonField& config, int64_t default_keys = 0);

// RoPE's frequencies for a whole head, from the old spelling (rope_theta, rope_scaling) or the new
// (rope_parameters).
std::vector<float> read_rope_frequencies(const JsonField& config, int64_t head_size, double default_theta);

}  // namespace sixfold
