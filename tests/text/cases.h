#pragma once

#include <string_view>
#include <vector>

#include "base/json_field.h"
#include "base/token.h"
#include "support/support.h"

namespace sixfold::test {

// From tools/text_expectations.py.
inline std::vector<JsonField> text_cases(std::string_view name) {
  auto cases = JsonField::read(data_folder() / "text" / cat(name, ".json"), Code::internal, "").items();
  EXPECT_FALSE(cases.empty());
  return cases;
}

inline std::vector<Token> tokens_of(const JsonField& field) {
  const std::vector<int64_t> ids = field.integers(0, 1 << 20);
  return {ids.begin(), ids.end()};
}

// In the tiny models' tokenizer.
inline Token byte_token(char byte) { return static_cast<uint8_t>(byte) + 4; }

}  // namespace sixfold::test
