#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace sixfold {

// A place in a JSON document that someone else wrote. Reading a value that is missing or of the wrong type
// throws an error that names the document and the place. A null value counts as missing.
class JsonField {
 public:
  // Errors have this code and remedy. The field and those reached from it share the document.
  JsonField(Json document, std::string origin, Code code, std::string remedy);
  static JsonField read(const Path& path, Code code, std::string remedy);

  JsonField operator[](std::string_view key) const;
  bool present() const { return value_ != nullptr && !value_->is_null(); }
  // This field if it is present, else the other: for a setting with two spellings.
  JsonField or_else(const JsonField& other) const { return present() || !other.present() ? *this : other; }

  const Json& value() const;
  bool boolean() const;
  int64_t integer(int64_t min = std::numeric_limits<int64_t>::min(),
                  int64_t max = std::numeric_limits<int64_t>::max()) const;
  double number() const;
  const std::string& string() const;
  std::vector<JsonField> items() const;
  std::vector<std::pair<std::string, JsonField>> members() const;
  std::vector<int64_t> integers(int64_t min, int64_t max) const;

  bool boolean_or(bool fallback) const { return present() ? boolean() : fallback; }
  int64_t integer_or(int64_t fallback) const { return present() ? integer() : fallback; }
  double number_or(double fallback) const { return present() ? number() : fallback; }
  std::string string_or(std::string_view fallback) const {
    return present() ? string() : std::string(fallback);
  }

  std::string where() const;  // "config.json: rope_scaling.factor"
  // Throws "<where> <problem>".
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  struct Document;
  JsonField child(const Json* value, std::string place) const;
  const Json& expect(bool (Json::*has_type)() const, std::string_view type) const;

  std::shared_ptr<const Document> document_;
  const Json* value_;
  std::string place_;
};

}  // namespace sixfold
