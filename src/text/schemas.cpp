#include "text/schemas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>

#include "base/error.h"

namespace sixfold {
namespace {

constexpr int most_steps = 16;  // Through references, which may form a circle.

// Gives each member at any depth to `change`, which returns its new value, or nothing to leave it out.
using Change = std::function<std::optional<Json>(const std::string& key, Json value)>;
Json change_members(const Json& value, const Change& change) {
  if (value.is_array()) {
    Json::Array items;
    for (const Json& item : value.as_array()) items.push_back(change_members(item, change));
    return items;
  }
  if (!value.is_object()) return value;
  Json::Object members;
  for (const auto& [key, member] : value.as_object()) {
    const bool is_data = key == "const" || (key == "enum" && member.is_array());
    if (auto changed = change(key, is_data ? member : change_members(member, change)))
      members.emplace_back(key, std::move(*changed));
  }
  return members;
}

const Json* target_of(const Json& root, const Json& schema) {
  const Json* reference = schema.find("$ref");
  if (reference == nullptr || !reference->is_string() || !reference->as_string().starts_with('#'))
    return nullptr;
  const Json* place = &root;
  for (std::string_view rest = std::string_view(reference->as_string()).substr(1);
       place != nullptr && !rest.empty();) {
    const size_t end = std::min(rest.find('/', 1), rest.size());
    place = place->find(rest.substr(1, end - 1));
    rest.remove_prefix(end);
  }
  return place;
}

std::string_view type_of(const Json& value) {
  return value.is_string() ? "string" : value.is_number() ? "number" : value.is_bool() ? "boolean" : "null";
}

bool names_type(const Json& root, const Json& schema, std::string_view type, int& steps) {
  const auto any = [&](std::string_view key, const auto& holds) {
    const Json* list = schema.find(key);
    return list != nullptr &&
           (list->is_array() ? std::ranges::any_of(list->as_array(), holds) : holds(*list));
  };
  const auto is_name = [&](const Json& name) {
    return name == Json(type) || (type == "number" && name == Json("integer"));
  };
  const auto is_value = [&](const Json& value) { return type_of(value) == type; };
  const auto is_case = [&](const Json& one) {
    --steps;
    return steps > 0 && names_type(root, one, type, steps);
  };
  const Json* target = target_of(root, schema);
  return any("type", is_name) || any("enum", is_value) || any("const", is_value) || any("anyOf", is_case) ||
         any("oneOf", is_case) || any("allOf", is_case) || (target != nullptr && is_case(*target));
}

// The crate holds numbers as doubles.
constexpr int64_t largest = (int64_t{1} << 53) - 1;

void require_exact_integers(const Json& value) {
  if (value.is_array())
    for (const Json& item : value.as_array()) require_exact_integers(item);
  if (value.is_object())
    for (const auto& [key, member] : value.as_object()) require_exact_integers(member);
  if (value.is_number() && std::abs(value.as_number()) > largest)
    throw Error(Code::invalid_argument, {.cause = cat("the JSON Schema has the value ", value.dump(),
                                                      ", which is too large to be kept exact"),
                                         .remedy = "write it as a string"});
}

}  // namespace

Json resolve_schema(const Json& root, const Json& schema) {
  const Json* place = &schema;
  for (int step = 0; step < most_steps && target_of(root, *place) != nullptr; ++step)
    place = target_of(root, *place);
  return *place;
}

Json property_schema(const Json& root, std::string_view name) {
  const Json object = resolve_schema(root, root);
  const Json* properties = object.find("properties");
  const Json* own = properties != nullptr ? properties->find(name) : nullptr;
  if (own == nullptr || !own->is_object()) return Json::object();
  bool refers = false;
  const Change move_references = [&](const std::string& key, Json value) {
    if (key != "$ref" || !value.is_string() || !value.as_string().starts_with('#')) return value;
    refers = true;
    return Json(cat("#/$defs/root", value.as_string().substr(1)));
  };
  Json schema = change_members(*own, move_references);
  if (refers) schema.set("$defs", Json::object({{"root", change_members(root, move_references)}}));
  return schema;
}

bool names_type(const Json& root, std::string_view type) {
  int steps = 1000;
  return names_type(root, root, type, steps);
}

bool is_plain_string(const Json& schema) {
  constexpr std::array further = {"pattern", "format", "anyOf", "oneOf", "allOf", "not", "if", "$ref"};
  const Json* type = schema.find("type");
  return type != nullptr && *type == Json("string") &&
         std::ranges::none_of(further, [&](const char* key) { return schema.find(key) != nullptr; });
}

bool has_only_foreign_keys(const Json& schema) {
  constexpr std::string_view notes = " title description default examples $schema $id $comment ";
  constexpr std::string_view keywords =
      " type enum const $ref anyOf oneOf allOf not if format pattern minLength maxLength minimum maximum "
      "exclusiveMinimum exclusiveMaximum multipleOf items prefixItems contains minItems maxItems uniqueItems "
      "properties patternProperties additionalProperties propertyNames required minProperties maxProperties ";
  bool has_foreign = false;
  for (const auto& [key, value] : schema.as_object()) {
    if (keywords.find(cat(" ", key, " ")) != std::string_view::npos) return false;
    has_foreign = has_foreign || notes.find(cat(" ", key, " ")) == std::string_view::npos;
  }
  return has_foreign;
}

Json without_patterns(const Json& schema) {
  return change_members(schema, [](const std::string& key, Json value) {
    return key == "pattern" && value.is_string() ? std::nullopt : std::optional(std::move(value));
  });
}

Json fit_for_grammar(const Json& schema) {
  // The crate recurses through references and properties, on a stack that is sized for so many.
  constexpr int64_t most_references = 2'000, most_members = 20'000;
  int64_t references = 0, members = 0;
  return change_members(schema, [&](const std::string& key, Json value) {
    references += key == "$ref" ? 1 : 0;
    if (references > most_references || ++members > most_members)
      throw Error(Code::invalid_argument, {.cause = cat("the JSON Schema has more than ", most_references,
                                                        " references or ", most_members, " keys"),
                                           .remedy = "ask for less in one answer"});
    if (key == "const" || (key == "enum" && value.is_array())) require_exact_integers(value);
    if (value.is_number() && (key == "maximum" || key == "exclusiveMaximum") && value.as_number() > largest)
      return Json(largest);
    if (value.is_number() && (key == "minimum" || key == "exclusiveMinimum") && value.as_number() < -largest)
      return Json(-largest);
    return value;
  });
}

}  // namespace sixfold
