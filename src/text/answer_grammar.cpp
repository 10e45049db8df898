#include "text/answer_grammar.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "text/schemas.h"

namespace sixfold {
namespace {

using Syntax = ToolFormat::Syntax;
using Thinking = AnswerRules::Thinking;

std::string literal(std::string_view text) { return text.empty() ? "" : cat(" ", Json(text).dump(), " "); }

// On one line, as a small model that may write white space can go on writing it. `is_lenient` passes over
// the keywords that cannot be enforced.
std::string json_term(const Json& given, bool is_lenient) {
  Json schema = fit_for_grammar(given);
  schema.set("x-guidance", Json::object({{"whitespace_flexible", false},
                                         {"item_separator", ", ?"},
                                         {"key_separator", ": ?"},
                                         {"lenient", is_lenient}}));
  return cat(" %json ", schema.dump(), " ");
}

Json parse_schema(std::string_view text) {
  Json schema = Json::parse(text, "the JSON Schema", Code::invalid_argument);
  if (!schema.is_object())
    throw Error(Code::invalid_argument, {.cause = "the JSON Schema is not an object",
                                         .remedy = R"(write one such as {"type": "object"})"});
  if (!has_only_foreign_keys(schema)) return schema;
  throw Error(Code::invalid_argument,
              {.cause = "the JSON Schema has no keyword, so it would allow any JSON",
               .remedy = schema.find("schema") != nullptr
                             ? "give the value of its key 'schema'"
                             : R"(write it as {"type": "object", "properties": {...}})"});
}

// Each rule may refer to the next, and the crate follows them on a stack that is sized for so many.
std::string lark_term(std::string_view grammar) {
  constexpr int64_t most_names = 10'000;
  if (std::ranges::count(grammar, ':') <= most_names) return cat("%lark {", grammar, "\n}");
  throw Error(Code::invalid_argument,
              {.cause = cat("the grammar has more than ", most_names, " rules, terminals and keys"),
               .remedy = "simplify it"});
}

bool is_listed(const Json* list, const std::string& name) {
  return list != nullptr && list->is_array() && std::ranges::count(list->as_array(), Json(name)) > 0;
}

// Whether its properties are all that an object's schema asks for.
bool has_only_properties(const Json& schema) {
  constexpr std::array further = {"anyOf",
                                  "oneOf",
                                  "allOf",
                                  "not",
                                  "if",
                                  "$ref",
                                  "enum",
                                  "const",
                                  "minProperties",
                                  "maxProperties",
                                  "dependentRequired",
                                  "dependentSchemas",
                                  "patternProperties"};
  const Json *properties = schema.find("properties"), *required = schema.find("required");
  const auto is_declared = [&](const Json& name) {
    return properties != nullptr && name.is_string() && properties->find(name.as_string()) != nullptr;
  };
  return std::ranges::none_of(further, [&](const char* key) { return schema.find(key) != nullptr; }) &&
         (required == nullptr || !required->is_array() ||
          std::ranges::all_of(required->as_array(), is_declared));
}

// For a schema that does not compile: first without its patterns, then with any values.
Tool loosened(Tool tool, int steps) {
  if (tool.is_strict || steps == 0) return tool;
  tool.parameters = without_patterns(tool.parameters);
  if (steps == 1) return tool;
  const Json object = resolve_schema(tool.parameters, tool.parameters);
  Json properties = Json::object();
  if (const Json* given = object.find("properties"); given != nullptr && given->is_object())
    for (const auto& [name, schema] : given->as_object()) properties.set(name, Json::object());
  tool.parameters = Json::object({{"properties", properties}, {"additionalProperties", true}});
  return tool;
}

class Writer {
 public:
  Writer(const AnswerRules& rules, const Tokenizer& tokenizer, const Vocabulary& vocabulary)
      : rules_(rules), format_(rules.format), tokenizer_(tokenizer), vocabulary_(vocabulary) {}

  std::string write(const GenerationOptions& options) {
    // The caller's grammar comes first, so that an error has its line numbers.
    const std::string text = !options.grammar.empty() ? rule(lark_term(options.grammar))
                             : !options.json_schema.empty()
                                 ? rule(json_term(parse_schema(options.json_schema), false))
                                 : "";
    std::string body = text;
    if (!rules_.tools.empty()) {
      const std::string calls = after_open_mark(), at_once = cat(mark(format_.open), calls);
      body = rules_.must_call       ? at_once
             : !text.empty()        ? cat(text, " | ", at_once)
             : format_.open.empty() ? cat("NO_OBJECT | ", at_once)
                                    : cat("TEXT | ", up_to(format_.open, "TEXT"), " ", calls);
    }
    std::string thought;
    if (rules_.thinking == Thinking::begun) thought = cat(up_to(thought_close), " GAP?");
    if (rules_.thinking == Thinking::possible)
      thought = cat("(", mark(thought_open), up_to(thought_close), " GAP?)?");
    // Text may not start as thinking does, or a mark inside that thinking would start a call.
    return cat(lines_, "start: ", thought, " (", body, ")", R"(
ANY: /(?s:.*)/
TEXT: ANY & ~/\s*<think>(?s:.*)/
NO_OBJECT: TEXT & /\s*[^{\s](?s:.*)/
GAP: /\n{1,2}/
)");
  }

 private:
  std::string rule(std::string_view body, std::string_view attribute = "") {
    std::string name = cat("rule", ++count_);
    lines_ += cat(name, attribute, ": ", trim(body).empty() ? "\"\"" : body, "\n");
    return name;
  }

  std::optional<Token> special(std::string_view text) const {
    const std::optional<Token> token = tokenizer_.find(text);
    return token && vocabulary_.is_special(*token) ? token : std::nullopt;
  }
  std::string mark(std::string_view text) const {
    const std::optional<Token> token = special(text);
    return token ? cat(" <[", *token, "]> ") : literal(text);
  }
  std::string up_to(std::string_view end, std::string_view text = "ANY") {
    return rule(cat(text, " ", mark(end)), special(end) ? "" : "[lazy]");
  }

  std::string after_open_mark() {
    std::vector<std::string> choices(rules_.tools.size());
    std::ranges::transform(rules_.tools, choices.begin(), [&](const Tool& tool) { return call_of(tool); });
    const std::string call = rule(join(choices, " | ")), gap = literal(format_.gap);
    const bool is_one = rules_.one_call || format_.open.empty();
    if (format_.is_list())
      return cat(R"( " "? "[" )", call, is_one ? "" : cat(R"( (/, ?/ )", call, ")*"), R"( "]" )",
                 mark(format_.close));
    const std::string block = rule(cat(gap, call, gap, mark(format_.close)));
    return is_one ? cat(" ", block) : cat(" ", block, R"( ("\n" )", mark(format_.open), block, ")*");
  }

  std::string call_of(const Tool& tool) {
    if (format_.syntax == Syntax::python)
      return rule(cat(literal(cat(tool.name, "(")), arguments_of(tool, ", "), literal(")")));
    if (format_.syntax == Syntax::xml)
      return rule(
          cat(literal(cat("<function=", tool.name, ">\n")), arguments_of(tool, ""), literal("</function>")));
    Json schema = tool.parameters;
    if (schema.find("type") == nullptr) schema.set("type", "object");
    const bool lists_all = tool.parameters.as_object().empty() || schema.find("properties") != nullptr;
    if (lists_all && has_only_properties(schema) && schema.find("additionalProperties") == nullptr)
      schema.set("additionalProperties", false);
    const std::string start =
        cat(R"({"name": )", Json(tool.name).dump(), ", \"", format_.arguments_key, "\": ");
    return rule(cat(literal(start), rule(json_term(schema, !tool.is_strict)), literal("}")));
  }

  // In the schema's order. Each place has two rules for what follows it: with no argument before, and with
  // one.
  std::string arguments_of(const Tool& tool, std::string_view separator) {
    const Json object = resolve_schema(tool.parameters, fit_for_grammar(tool.parameters));
    if (tool.is_strict && !has_only_properties(object))
      throw Error(Code::invalid_argument,
                  {.cause = cat("this model's calls can be held only to a list of properties, and the tool ",
                                quote(tool.name), " asks for more"),
                   .remedy = "put its schema under one property, or do not make it strict"});
    const Json *properties = object.find("properties"), *required = object.find("required");
    if (properties == nullptr || !properties->is_object()) return "";
    std::string first = rule(""), later = first;
    for (const auto& [name, schema] : std::views::reverse(properties->as_object())) {
      const bool is_required = is_listed(required, name);
      const std::string given = cat(argument(tool, name), " ", later);
      first = rule(cat(given, is_required ? "" : cat(" | ", first)));
      later = rule(cat(literal(separator), given, is_required ? "" : cat(" | ", later)));
    }
    return first;
  }

  std::string argument(const Tool& tool, std::string_view name) {
    const Json schema = property_schema(tool.parameters, name);
    const Json *type = schema.find("type"), *choices = schema.find("enum"), *only = schema.find("const");
    const bool is_switch =
        type != nullptr && *type == Json("boolean") && choices == nullptr && only == nullptr;
    const auto value = [&] {
      return rule(is_switch ? "/[Tt]rue|[Ff]alse/" : json_term(schema, !tool.is_strict));
    };
    if (format_.syntax == Syntax::python) return rule(cat(literal(cat(name, "=")), value()));
    const std::string start = literal(cat("<parameter=", name, ">\n"));
    constexpr std::string_view end = "\n</parameter>\n";
    if (!is_plain_string(schema)) return rule(cat(start, value(), literal(end)));
    std::vector<std::string> words;
    for (const Json& word : only != nullptr                             ? Json::Array{*only}
                            : choices != nullptr && choices->is_array() ? choices->as_array()
                                                                        : Json::Array())
      if (word.is_string()) words.push_back(literal(cat(word.as_string(), end)));
    return rule(cat(start, words.empty() ? bare_string(schema, end) : rule(join(words, "|"))));
  }

  std::string bare_string(const Json& schema, std::string_view end) {
    const auto bound = [&](std::string_view key, std::string_view otherwise) {
      const Json* given = schema.find(key);
      return given != nullptr && given->is_integer() ? given->dump() : std::string(otherwise);
    };
    std::string name = cat("STRING", ++count_);
    lines_ += cat(name, ": (/(?s:.){", bound("minLength", "0"), ",", bound("maxLength", ""),
                  R"(}/ & ~/(?s:.*)<\/parameter>(?s:.*)/))", literal(end), "\n");
    return name;
  }

  const AnswerRules& rules_;
  const ToolFormat& format_;
  const Tokenizer& tokenizer_;
  const Vocabulary& vocabulary_;
  std::string lines_;
  int count_ = 0;
};

}  // namespace

std::optional<Grammar> answer_grammar(const AnswerRules& rules, const GenerationOptions& options,
                                      const Tokenizer& tokenizer, const Vocabulary& vocabulary,
                                      const GrammarTokens& tokens) {
  if (!options.has_grammar() && !rules.must_call && std::ranges::none_of(rules.tools, &Tool::is_strict))
    return std::nullopt;
  for (int steps = 0;; ++steps) {
    AnswerRules own = rules;
    for (Tool& tool : own.tools) tool = loosened(std::move(tool), steps);
    try {
      return Grammar(tokens, Writer(own, tokenizer, vocabulary).write(options));
    } catch (const Error&) {
      if (steps == 2 || std::ranges::all_of(rules.tools, &Tool::is_strict)) throw;
    }
  }
}

}  // namespace sixfold
