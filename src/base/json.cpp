#include "base/json.h"

namespace sixfold {
namespace {

template <class T, class Variant>
auto& held(Variant& value) {
  auto* pointer = std::get_if<T>(&value);
  if (pointer == nullptr) fail_internal("a JSON value has an unexpected type");
  return *pointer;
}

}  // namespace

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}

Json Json::object(std::initializer_list<Member> members) { return Object(members); }

bool Json::as_bool() const { return held<bool>(value_); }
int64_t Json::as_integer() const { return held<int64_t>(value_); }
double Json::as_number() const {
  return is_integer() ? static_cast<double>(as_integer()) : held<double>(value_);
}
const std::string& Json::as_string() const { return held<std::string>(value_); }
const Json::Array& Json::as_array() const { return held<Array>(value_); }
const Json::Object& Json::as_object() const { return held<Object>(value_); }

const Json* Json::find(std::string_view key) const {
  if (!is_object()) return nullptr;
  const Object& members = as_object();
  // Of repeated keys the last counts, as in Python.
  for (size_t i = members.size(); i-- > 0;)
    if (members[i].first == key) return &members[i].second;
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) fail_internal(cat("a JSON object lacks the key ", key));
  return *value;
}

void Json::set(std::string_view key, Json value) {
  if (const Json* existing = find(key)) {
    *const_cast<Json*>(existing) = std::move(value);
  } else {
    held<Object>(value_).emplace_back(key, std::move(value));
  }
}

void Json::push_back(Json value) { held<Array>(value_).push_back(std::move(value)); }

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

}  // namespace sixfold
