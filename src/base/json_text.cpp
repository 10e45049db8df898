// Json to and from text, through nlohmann_json.

#include <limits>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text_file.h"

namespace sixfold {
namespace {

// Receives the parser's events. The parser keeps its own stack, so deep input cannot overflow ours.
class TreeBuilder {
 public:
  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) {
    return value > std::numeric_limits<int64_t>::max() ? add(static_cast<double>(value)) : add(value);
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(std::string& name) {
    open_.back().members.emplace_back(std::move(name), Json());
    return true;
  }
  bool start_object(size_t /*size*/) { return open(); }
  bool start_array(size_t /*size*/) { return open(); }
  bool end_object() { return close(std::move(open_.back().members)); }
  bool end_array() { return close(std::move(open_.back().items)); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    const std::string_view message = what.substr(what.find("] ") + 2);  // After the exception's id.
    problem = message.substr(0, message.find("; last read"));
    return false;
  }

  Json result;
  std::string problem;

 private:
  struct Container {
    Json::Array items;
    Json::Object members;
  };

  bool open() {
    open_.emplace_back();
    if (open_.size() > Json::depth_limit)
      problem = cat("it is nested deeper than the limit of ", Json::depth_limit, " levels");
    return problem.empty();
  }

  bool close(Json value) {
    open_.pop_back();
    return add(std::move(value));
  }

  bool add(Json value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().second = std::move(value);
    }
    return true;
  }

  std::vector<Container> open_;
};

std::string scalar_text(const nlohmann::json& scalar) {
  return scalar.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void write(const Json& value, int indent, int level, std::string& out) {
  const auto new_line = [&](int at_level) {
    if (indent >= 0) out += '\n' + std::string(static_cast<size_t>(indent) * at_level, ' ');
  };
  const auto write_each = [&](const auto& entries, char opening, char closing, const auto& write_entry) {
    out += opening;
    for (const auto& entry : entries) {
      if (&entry != entries.data()) out += ',';
      new_line(level + 1);
      write_entry(entry);
    }
    if (!entries.empty()) new_line(level);
    out += closing;
  };
  if (value.is_array()) {
    write_each(value.as_array(), '[', ']', [&](const Json& item) { write(item, indent, level + 1, out); });
  } else if (value.is_object()) {
    write_each(value.as_object(), '{', '}', [&](const Json::Member& member) {
      out += scalar_text(member.first) + (indent >= 0 ? ": " : ":");
      write(member.second, indent, level + 1, out);
    });
  } else if (value.is_string()) {
    out += scalar_text(value.as_string());
  } else if (value.is_integer()) {
    out += std::to_string(value.as_integer());
  } else if (value.is_number()) {
    out += scalar_text(value.as_number());
  } else if (value.is_bool()) {
    out += value.as_bool() ? "true" : "false";
  } else {
    out += "null";
  }
}

}  // namespace

Json Json::parse(std::string_view text, std::string_view origin, Code code) {
  TreeBuilder builder;
  // The parser stops at a zero byte as at the end, which is right only for a text that is padded with them.
  if (const size_t zero = text.find('\0'); text.find_first_not_of('\0', zero) != std::string_view::npos)
    builder.problem = cat("it has a zero byte at offset ", zero);
  else if (nlohmann::json::sax_parse(text, &builder))
    return std::move(builder.result);
  throw Error(code, {.cause = cat(origin, " is not valid JSON: ", builder.problem),
                     .remedy = "correct it, or get a fresh copy if it was cut short"});
}

Json Json::read(const Path& path, Code code) { return parse(read_text_file(path), path.string(), code); }

std::string Json::dump(int indent) const {
  std::string out;
  write(*this, indent, 0, out);
  return out;
}

}  // namespace sixfold
