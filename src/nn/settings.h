#pragma once

// The parts of config.json that several families share.

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/json_field.h"
#include "base/token.h"

namespace sixfold {

// A count or a width: positive, and small enough that products of them cannot overflow.
int64_t read_size(const JsonField& setting);
int64_t read_size(const JsonField& setting, int64_t fallback);
int64_t read_layer_count(const JsonField& config, int64_t fallback = 0);  // With 0, it must be there.
Token read_token(const JsonField& setting, Token fallback);
double read_positive(const JsonField& setting);
double read_positive(const JsonField& setting, double fallback);

// For a setting that changes the arithmetic: an error unless it is absent or has one of these values.
void require_one_of(const JsonField& setting, const Json::Array& implemented);

struct Heads {
  int64_t queries = 0;
  int64_t keys = 0;  // And values.
  int64_t size = 0;
};
// A default of 0 is worked out from the others, as for Llama.
Heads read_heads(const JsonField& config, const Heads& defaults = {});

// Whether each layer's entry in `layer_types` is `special` rather than "full_attention". `by_rule` answers
// for an older config, which has no such list.
std::vector<bool> read_layer_kinds(const JsonField& config, int64_t layers, std::string_view special,
                                   const std::function<bool(int64_t layer)>& by_rule);

// The attention window of each layer, or 0 for none, where `sliding_window` needs `use_sliding_window`.
std::vector<int64_t> read_optional_windows(const JsonField& config, int64_t layers, int64_t default_window,
                                           const std::function<bool(int64_t layer)>& slides_by_rule);

}  // namespace sixfold
