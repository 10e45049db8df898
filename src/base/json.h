#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/files.h"

namespace sixfold {

// A JSON value whose objects keep their order. It keeps the parser's headers, which are slow to compile, out
// of every other file. The as_ functions are for values that we made; read other people's through JsonField.
class Json {
 public:
  using Array = std::vector<Json>;
  using Member = std::pair<std::string, Json>;
  using Object = std::vector<Member>;
  static constexpr int depth_limit = 64;

  Json();  // null
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // NOLINTBEGIN(google-explicit-constructor): a JSON value is written as the value that it holds.
  Json(bool value);
  Json(int64_t value);
  Json(double value);
  Json(std::string value);
  Json(std::string_view value);
  Json(const char* value);
  Json(Array value);
  Json(Object value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  template <class T>
  Json(const std::vector<T>& values) : Json(Array(values.begin(), values.end())) {}
  // NOLINTEND(google-explicit-constructor)

  static Json object(std::initializer_list<Member> members = {});

  // A syntax error has the given code, and names `origin` with the line and column.
  static Json parse(std::string_view text, std::string_view origin, Code code = Code::bad_input);
  static Json read(const Path& path, Code code = Code::bad_input);  // In any encoding of read_text_file.
  std::string dump(int indent = -1) const;                          // On one line when `indent` is negative.

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }

  bool as_bool() const;
  int64_t as_integer() const;
  double as_number() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  const Object& as_object() const;

  const Json* find(std::string_view key) const;  // Null if absent, or if this is no object.
  const Json& operator[](std::string_view key) const;
  void set(std::string_view key, Json value);
  void push_back(Json value);

  bool operator==(const Json& other) const;

 private:
  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value_;
};

}  // namespace sixfold
