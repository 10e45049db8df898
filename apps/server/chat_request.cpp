#include "chat_request.h"

#include <algorithm>

namespace server {
namespace {

Json read_picture(Fields& part, bool& wants_detail) {
  const bool is_bare = part.required("image_url").is_string();
  Fields picture = is_bare ? part : part.required_object("image_url");
  const std::string key = is_bare ? "image_url" : "url", url = picture.required_text(key);
  if (lower_case(url.substr(0, 5)) != "data:")
    picture.fail(key, "is not a data URL, and this server fetches nothing", "send data:image/png;base64,...");
  wants_detail = picture.choice("detail", {"auto", "low", "high", "original"}) != "low" || wants_detail;
  return {{"type", "image_url"}, {"image_url", {{"url", url}}}};
}

Json read_content(Fields& message, bool& wants_detail) {
  const Json* content = message.find("content");
  if (content == nullptr || !content->is_array()) return message.text("content").value_or("");
  Json parts = Json::array();
  for (Fields& part : message.objects("content")) {
    const std::string type = part.choice("type", {"text", "image_url", "refusal"});
    parts.push_back(type == "image_url" ? read_picture(part, wants_detail)
                                        : Json{{"type", "text"}, {"text", part.required_text(type)}});
  }
  return parts;
}

Json read_message(Fields& given, bool& wants_detail) {
  given.required("role");
  const std::string role = given.choice("role", {"system", "developer", "user", "assistant", "tool"});
  if (role != "assistant") given.required("content");
  Json message = {{"role", role}, {"content", read_content(given, wants_detail)}};
  for (const char* key : {"name", "tool_call_id", "reasoning_content"})
    if (const std::optional<std::string> text = given.text(key)) message[key] = *text;
  for (Fields& call : given.objects("tool_calls")) {
    Fields function = call.required_object("function");
    message["tool_calls"].push_back(
        {{"id", call.text("id").value_or("")},
         {"type", call.choice("type", {"function"})},
         {"function",
          {{"name", function.required_text("name")}, {"arguments", function.required("arguments")}}}});
  }
  given.allow_only("function_call", nullptr, "use tool_calls");
  given.allow_only("audio", nullptr, "transcribe it first");
  return message;
}

std::string function_name(Fields& tool) {
  tool.choice("type", {"function"});
  return tool.required_object("function").required_text("name");
}

Json read_tools(Fields& fields, sixfold::GenerateOptions& options) {
  std::optional<std::vector<std::string>> allowed;
  const Json* choice = fields.find("tool_choice");
  if (choice == nullptr || choice->is_string()) {
    options.tool_choice = fields.choice("tool_choice", {"auto", "none", "required"});
  } else if (Fields given = fields.required_object("tool_choice");
             given.choice("type", {"function", "allowed_tools"}) == "function") {
    options.tool_name = function_name(given);
    if (options.tool_name.empty()) given.fail("function.name", "is empty");
  } else {
    Fields subset = given.required_object("allowed_tools");
    options.tool_choice = subset.choice("mode", {"auto", "required"});
    allowed.emplace();
    for (Fields& tool : subset.objects("tools")) allowed->push_back(function_name(tool));
  }
  options.one_tool_call = !fields.boolean("parallel_tool_calls").value_or(true);

  constexpr size_t most_tools = 512;
  Json tools = Json::array();
  std::vector<Fields> given = fields.objects("tools");
  if (given.size() > most_tools) fields.fail("tools", "has more than 512 items", "offer fewer");
  for (Fields& tool : given) {
    const std::string name = function_name(tool);
    if (!allowed || std::erase(*allowed, name) > 0) tools.push_back(tool.whole());
  }
  if (allowed && !allowed->empty())
    fields.fail("tool_choice", "allows " + in_quotes(allowed->front()) + ", which is not among the tools");
  return tools;
}

std::string read_schema(Fields& fields) {
  std::optional<Fields> format = fields.object("response_format");
  if (!format) return "";
  format->required("type");
  const std::string type = format->choice("type", {"text", "json_object", "json_schema"});
  if (type == "text") return "";
  // llama.cpp's clients put a schema beside "json_object".
  Fields holder = type == "json_schema" ? format->required_object("json_schema") : *format;
  const std::optional<Fields> schema = holder.object("schema");
  holder.ignore({"name", "description", "strict"});
  holder.refuse_the_rest();
  return schema ? to_text(schema->whole()) : R"({"type": "object"})";
}

}  // namespace

ChatRequest::ChatRequest(Fields& fields, sixfold::GenerateOptions& options) {
  options.parse_answer = options.literal_messages = true;
  if (const auto limit = fields.integer("max_completion_tokens", 0)) options.max_tokens = limit;
  const std::optional<int64_t> likeliest = fields.integer("top_logprobs", 0, 20);
  if (fields.boolean("logprobs").value_or(false)) {
    options.log_probabilities = likeliest.value_or(0);
  } else if (likeliest > 0) {
    fields.fail("top_logprobs", "needs 'logprobs' to be true", "set that too");
  }
  options.json_schema = read_schema(fields);

  const std::optional<Fields> arguments = fields.object("chat_template_kwargs");
  chat = {{"chat_template_kwargs", arguments ? arguments->whole() : Json::object()},
          {"tools", read_tools(fields, options)},
          {"messages", Json::array()}};
  fields.required("messages");
  bool wants_detail = false;
  for (Fields& given : fields.objects("messages"))
    chat["messages"].push_back(read_message(given, wants_detail));
  if (chat["messages"].empty()) fields.fail("messages", "is empty", "give at least one");
  if (!wants_detail) options.max_tiles = 1;

  if (fields.find("reasoning_effort") != nullptr) {
    const std::string effort =
        fields.choice("reasoning_effort", {"none", "minimal", "low", "medium", "high", "xhigh", "max"});
    must_think = effort != "none" && effort != "minimal";
    chat["chat_template_kwargs"].emplace("enable_thinking", must_think);
  }
  fields.ignore({"prediction"});
  fields.allow_only("modalities", Json::array({"text"}), "speak the answer with /v1/audio/speech");
  fields.allow_only("verbosity", "medium", "ask for the length that you want in a message");
  for (const char* old : {"functions", "function_call"})
    fields.allow_only(old, nullptr, "use tools and tool_choice");
}

std::string ChatRequest::words() const {
  std::string text = chat["tools"].empty() ? "" : to_text(chat["tools"]);
  for (const Json& message : chat["messages"])
    for (const Json& part : message["content"])  // A string is its own one item.
      text += cli::plain(part.contains("text") ? part["text"] : part) + "\n";
  return text;
}

}  // namespace server
