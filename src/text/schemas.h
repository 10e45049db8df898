#pragma once

// What grammars and tool calls need to know of a JSON Schema.

#include <string_view>

#include "base/json.h"

namespace sixfold {

// Follows a `$ref` within the root for as long as there is one. Otherwise the schema itself.
Json resolve_schema(const Json& root, const Json& schema);

// A property's schema, with all that it refers to. Any value fits one that is not declared.
Json property_schema(const Json& root, std::string_view name);

// Whether it names that type, also in a list of types or of cases. "number" includes integers.
bool names_type(const Json& root, std::string_view type);
// Whether it asks only for a string, of some length or from a list.
bool is_plain_string(const Json& schema);

Json without_patterns(const Json& schema);

// With numbers' bounds brought within 2^53, beyond which llguidance refuses them. Throws for a schema that is
// too large for it.
Json fit_for_grammar(const Json& schema);

// Whether it has keys that JSON Schema ignores, and none that narrows it: an example, say, or a wrapper.
bool has_only_foreign_keys(const Json& schema);

}  // namespace sixfold
