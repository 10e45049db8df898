#include "text/call_reader.h"

#include <algorithm>
#include <array>
#include <optional>

#include "text/schemas.h"

namespace sixfold {
namespace {

using State = ReadCalls::State;
using Syntax = ToolFormat::Syntax;

constexpr int no_code = -1, unfinished_code = -2;

std::optional<Json> try_parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;  // It could pass as padding.
  try {
    return Json::parse(text, "a tool call");
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Each function returns false when the text has run out or makes no sense, and the state then says which.
class Reader {
 public:
  Reader(std::span<const Tool> tools, std::string_view text) : tools_(tools), text_(text) {}

  ReadCalls read(Syntax syntax) {
    const auto one = [&] {
      const bool is_whole = syntax == Syntax::xml      ? xml_call()
                            : syntax == Syntax::python ? python_call()
                                                       : json_call();
      out_.whole_calls += is_whole ? 1 : 0;
      return is_whole;
    };
    if (skip_space() && (take("[") ? items("]", one) : one())) out_.state = State::whole;
    out_.length = at_;
    return std::move(out_);
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }
  std::string& arguments() { return out_.calls.back().arguments; }
  bool fail() {
    out_.state = State::broken;
    return false;
  }
  bool skip_space() {
    at_ = std::min(text_.find_first_not_of(" \t\n\r", at_), text_.size());
    return at_ < text_.size();
  }
  bool take(std::string_view word) {
    if (!rest().starts_with(word)) return false;
    at_ += word.size();
    return true;
  }
  bool expect(std::string_view word) {
    return skip_space() && (take(word) || (!word.starts_with(rest()) && fail()));
  }
  bool until(std::string_view end, std::string& out) {
    const size_t length = rest().find(end);
    if (length == std::string_view::npos) return false;
    out = rest().substr(0, length);
    at_ += length + end.size();
    return true;
  }
  bool name_until(char end, std::string& out) {
    const size_t length = rest().find_first_of(end == '(' ? "()<>=,[]{}\"\n" : "()<>=,\"\n");
    if (length == std::string_view::npos) return false;
    out = trim(rest().substr(0, length));
    if (rest()[length] != end || out.empty()) return fail();
    at_ += length + 1;
    return true;
  }

  template <class Item>
  bool items(std::string_view end, const Item& item) {
    while (skip_space()) {
      if (take(end)) return true;
      if (!item() || !skip_space()) return false;
      if (!take(",") && !rest().starts_with(end)) return fail();
    }
    return false;
  }

  // Of an escape such as \u00e9 or \xe9.
  int code_at(size_t at) const {
    const std::string_view start = text_.substr(at, 2);
    if (start.empty() || start == "\\") return unfinished_code;
    if (start != "\\u" && start != "\\x") return no_code;
    const size_t count = start == "\\u" ? 4 : 2;
    const std::string digits(text_.substr(at + 2, count));
    if (digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) return no_code;
    return digits.size() < count ? unfinished_code : std::stoi(digits, nullptr, 16);
  }

  // Moves to the escape's last letter. A backslash that starts none, as in C:\users, stands for itself.
  bool escape(std::string& out) {
    const int code = code_at(at_);
    const bool is_first_half = code >> 10 == 0xD800 >> 10;
    const int second = is_first_half ? code_at(at_ + 6) : no_code;
    if (code == unfinished_code || second == unfinished_code) return false;
    const char next = text_[at_ + 1];
    if (code != no_code) {
      const size_t length = next == 'x' ? 4 : second >> 10 == 0xDC00 >> 10 ? 12 : 6;
      const bool is_half = code >> 11 == 0xD800 >> 11 && length == 6;
      out += is_half ? "\\ufffd" : cat(next == 'x' ? "\\u00" : "\\u", text_.substr(at_ + 2, length - 2));
      at_ += length - 1;
    } else if (std::string_view("\"\\/bfnrt'\n").find(next) != std::string_view::npos) {
      out += next == '\'' ? "'" : next == '\n' ? "" : cat("\\", next);
      ++at_;
    } else {
      out += "\\\\";
    }
    return true;
  }

  // A string in any of Python's quotes, which it adds to `out` as JSON while it reads.
  bool string(std::string& out) {
    const std::string triple(3, text_[at_]), mark = triple.substr(rest().starts_with(triple) ? 0 : 2);
    if (triple.starts_with(rest())) return false;
    out += '"';
    for (at_ += mark.size(); at_ < text_.size(); ++at_) {
      const char letter = text_[at_];
      if (take(mark)) {
        out += '"';
        return true;
      }
      if (mark.starts_with(rest())) return false;
      if (letter == '\\') {
        if (!escape(out)) return false;
      } else if (letter == '"' || static_cast<uint8_t>(letter) < ' ') {
        const std::string quoted = Json(std::string(1, letter)).dump();
        out += quoted.substr(1, quoted.size() - 2);
      } else {
        out += letter;
      }
    }
    return false;
  }

  bool scalar(std::string& out) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 3> pythons = {
        {{"True", "true"}, {"False", "false"}, {"None", "null"}}};
    std::string_view word = rest().substr(0, rest().find_first_of(",)]} \t\n\r"));
    if (word.size() == rest().size()) return false;
    const size_t length = word.size();
    for (const auto& [python, json] : pythons) word = word == python ? json : word;
    if (!try_parse(word)) return fail();
    out += word;
    at_ += length;
    return true;
  }

  // A literal of JSON or Python, likewise.
  bool value(std::string& out, int depth = 1) {
    if (!skip_space()) return false;
    if (depth >= Json::depth_limit) return fail();
    const char first = text_[at_];
    if (first == '"' || first == '\'') return string(out);
    if (!take("{") && !take("[") && !take("(")) return scalar(out);
    const bool is_object = first == '{';
    out += is_object ? '{' : '[';
    std::string_view gap;
    const auto item = [&] {
      out += std::exchange(gap, ", ");
      if (is_object) {
        if (text_[at_] != '"' && text_[at_] != '\'') return fail();
        if (!string(out) || !expect(":")) return false;
        out += ": ";
      }
      return value(out, depth + 1);
    };
    if (!items(is_object ? "}" : first == '[' ? "]" : ")", item)) return false;
    out += is_object ? '}' : ']';
    return true;
  }

  bool json_string(std::string& out) {
    std::string written;
    if (!value(written)) return false;
    const std::optional<Json> parsed = try_parse(written);
    if (!parsed || !parsed->is_string()) return fail();
    out = parsed->as_string();
    return true;
  }

  // As OpenAI's API writes them.
  bool quoted_arguments(std::string& out) {
    std::string text;
    if (!json_string(text)) return false;
    if (!text.empty() && !try_parse(text).value_or(Json()).is_object()) return fail();
    out = text;
    return true;
  }

  bool json_call() {
    std::string name, given;
    const auto member = [&] {
      std::string key, ignored;
      if (!json_string(key) || !expect(":") || !skip_space()) return false;
      if (key == "name" && name.empty()) return json_string(name);
      if ((key != "arguments" && key != "parameters") || !given.empty()) return value(ignored);
      if (text_[at_] == '"') return quoted_arguments(given);
      return text_[at_] == '{' ? value(given) : value(ignored);
    };
    const bool is_whole = expect("{") && items("}", member);
    if (name.empty()) return is_whole && fail();
    out_.calls.push_back({name, is_whole && given.empty() ? "{}" : given});
    return is_whole;
  }

  void begin_argument(std::string_view key) {
    arguments() += cat(arguments().size() > 1 ? ", " : "", Json(key).dump(), ": ");
  }

  Json parameters() const {
    const auto tool = std::ranges::find(tools_, out_.calls.back().name, &Tool::name);
    return tool != tools_.end() ? tool->parameters : Json::object();
  }

  // For an argument with no name.
  bool name_at(size_t place, std::string& out) {
    const Json root = parameters(), object = resolve_schema(root, root);
    const Json* properties = object.find("properties");
    if (properties == nullptr || !properties->is_object() || place >= properties->as_object().size())
      return fail();
    out = properties->as_object()[place].first;
    return true;
  }

  bool python_call() {
    std::string name;
    if (!name_until('(', name)) return false;
    out_.calls.push_back({name, "{"});
    size_t place = 0;
    const auto argument = [&] {
      std::string key;
      const size_t end = rest().find_first_of("=,()\"'");
      if (end == std::string_view::npos) return false;
      if (!(rest()[end] == '=' ? name_until('=', key) : name_at(place++, key))) return false;
      begin_argument(key);
      return value(arguments());
    };
    if (!items(")", argument)) return false;
    arguments() += '}';
    return true;
  }

  // The syntax has no quotes, so only the schema tells "1" from 1.
  std::string xml_value(std::string_view key, std::string_view text) const {
    if (text.starts_with('\n')) text.remove_prefix(1);
    if (text.ends_with('\n')) text.remove_suffix(1);
    const Json schema = property_schema(parameters(), key);
    const std::string ended = cat(text, " ");
    Reader inner({}, ended);
    std::string json;
    if (is_plain_string(schema) || !inner.value(json) || inner.skip_space()) return Json(text).dump();
    const std::string_view type = json[0] == '{'                     ? "object"
                                  : json[0] == '['                   ? "array"
                                  : json[0] == 'n'                   ? "null"
                                  : json[0] == 't' || json[0] == 'f' ? "boolean"
                                  : json[0] == '"'                   ? "string"
                                                                     : "number";
    return names_type(schema, type) || !names_type(schema, "string") ? json : Json(text).dump();
  }

  bool xml_call() {
    std::string name, key, text;
    if (!expect("<function=") || !name_until('>', name)) return false;
    out_.calls.push_back({name, "{"});
    while (skip_space() && !std::string_view("</function>").starts_with(rest()) &&
           !rest().starts_with("</function>")) {
      if (!expect("<parameter=") || !name_until('>', key) || !until("</parameter>", text)) return false;
      begin_argument(key);
      arguments() += xml_value(key, text);
    }
    if (!expect("</function>")) return false;
    arguments() += '}';
    return true;
  }

  std::span<const Tool> tools_;
  std::string_view text_;
  size_t at_ = 0;
  ReadCalls out_;
};

}  // namespace

ReadCalls read_calls(const ToolFormat& format, std::span<const Tool> tools, std::string_view text) {
  return Reader(tools, text).read(format.syntax);
}

}  // namespace sixfold
