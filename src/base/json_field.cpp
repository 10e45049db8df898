#include "base/json_field.h"

#include <cmath>

namespace sixfold {

struct JsonField::Document {
  Json root;
  std::string origin;
  Code code;
  std::string remedy;
};

JsonField::JsonField(Json document, std::string origin, Code code, std::string remedy)
    : document_(std::make_shared<Document>(
          Document{std::move(document), std::move(origin), code, std::move(remedy)})),
      value_(&document_->root) {}

JsonField JsonField::read(const Path& path, Code code, std::string remedy) {
  return {Json::read(path, code), path.string(), code, std::move(remedy)};
}

JsonField JsonField::child(const Json* value, std::string place) const {
  JsonField field = *this;
  field.value_ = value;
  field.place_ = std::move(place);
  return field;
}

JsonField JsonField::operator[](std::string_view key) const {
  const Json* member = present() ? expect(&Json::is_object, "an object").find(key) : nullptr;
  return child(member, cat(place_, place_.empty() ? "" : ".", key));
}

const Json& JsonField::value() const {
  if (!present()) fail("is missing");
  return *value_;
}

const Json& JsonField::expect(bool (Json::*has_type)() const, std::string_view type) const {
  if (!(value().*has_type)()) fail(cat("should be ", type, ", but is ", quote(value_->dump())));
  return *value_;
}

bool JsonField::boolean() const { return expect(&Json::is_bool, "true or false").as_bool(); }
double JsonField::number() const { return expect(&Json::is_number, "a number").as_number(); }
const std::string& JsonField::string() const { return expect(&Json::is_string, "a string").as_string(); }

int64_t JsonField::integer(int64_t min, int64_t max) const {
  const double real = expect(&Json::is_number, "a whole number").as_number();
  const bool whole = value_->is_integer() || (real == std::floor(real) && std::fabs(real) < 0x1p53);
  if (!whole) fail(cat("should be a whole number, but is ", real));
  const int64_t result = value_->is_integer() ? value_->as_integer() : static_cast<int64_t>(real);
  if (result < min || result > max) fail(cat("should be from ", min, " to ", max, ", but is ", result));
  return result;
}

std::vector<JsonField> JsonField::items() const {
  std::vector<JsonField> fields;
  for (const Json& item : expect(&Json::is_array, "a list").as_array())
    fields.push_back(child(&item, cat(place_, "[", fields.size(), "]")));
  return fields;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  std::vector<std::pair<std::string, JsonField>> fields;
  for (const auto& [key, member] : expect(&Json::is_object, "an object").as_object())
    fields.emplace_back(key, child(&member, cat(place_, "[", quote(key), "]")));
  return fields;
}

std::vector<int64_t> JsonField::integers(int64_t min, int64_t max) const {
  std::vector<int64_t> values;
  for (const JsonField& item : items()) values.push_back(item.integer(min, max));
  return values;
}

std::string JsonField::where() const { return cat(document_->origin, place_.empty() ? "" : ": ", place_); }

void JsonField::fail(std::string_view problem) const {
  throw Error(document_->code, {.cause = cat(where(), " ", problem), .remedy = document_->remedy});
}

}  // namespace sixfold
