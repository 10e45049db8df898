#include "nn/settings.h"

namespace sixfold {

int64_t read_size(const JsonField& setting) { return setting.integer(1, int64_t{1} << 28); }
int64_t read_size(const JsonField& setting, int64_t fallback) {
  return setting.present() ? read_size(setting) : fallback;
}

int64_t read_layer_count(const JsonField& config, int64_t fallback) {
  constexpr int64_t most_layers = 4096;
  const JsonField count = config["num_hidden_layers"];
  return count.present() || fallback == 0 ? count.integer(1, most_layers) : fallback;
}

Token read_token(const JsonField& setting, Token fallback) {
  return setting.present() ? static_cast<Token>(setting.integer(0, 1 << 22)) : fallback;
}

double read_positive(const JsonField& setting) {
  if (setting.number() <= 0) setting.fail(cat("should be positive, but is ", setting.number()));
  return setting.number();
}
double read_positive(const JsonField& setting, double fallback) {
  return setting.present() ? read_positive(setting) : fallback;
}

void require_one_of(const JsonField& setting, const Json::Array& implemented) {
  if (!setting.present()) return;
  const Json& value = setting.value();
  std::vector<std::string> choices;
  for (const Json& choice : implemented) {
    if (choice.is_number() && value.is_number() ? choice.as_number() == value.as_number() : choice == value)
      return;
    choices.push_back(choice.dump());
  }
  throw Error(
      Code::unsupported,
      {.cause = cat(setting.where(), " is ", quote(value.is_string() ? value.as_string() : value.dump()),
                    ", which Sixfold does not implement, and ignoring it would change the answers"),
       .remedy = cat("use a checkpoint in which it is ", join(choices, " or "), ", or ask us to add it")});
}

Heads read_heads(const JsonField& config, const Heads& defaults) {
  const JsonField queries = config["num_attention_heads"];
  Heads heads{.queries = defaults.queries > 0 ? read_size(queries, defaults.queries) : read_size(queries)};
  heads.keys = read_size(config["num_key_value_heads"], defaults.keys > 0 ? defaults.keys : heads.queries);
  heads.size =
      read_size(config["head_dim"],
                defaults.size > 0 ? defaults.size : read_size(config["hidden_size"]) / heads.queries);
  if (heads.queries % heads.keys != 0)
    config["num_key_value_heads"].fail(
        cat("is ", heads.keys, ", which does not divide the ", heads.queries, " query heads"));
  if (heads.size == 0 || heads.size % 2 != 0 || heads.size > 4096)
    config["head_dim"].fail(cat("comes to ", heads.size, ", and should be an even number from 2 to 4096"));
  return heads;
}

std::vector<bool> read_layer_kinds(const JsonField& config, int64_t layers, std::string_view special,
                                   const std::function<bool(int64_t layer)>& by_rule) {
  const JsonField types = config["layer_types"];
  std::vector<bool> kinds;
  if (!types.present()) {
    for (int64_t layer = 0; layer < layers; ++layer) kinds.push_back(by_rule(layer));
    return kinds;
  }
  for (const JsonField& type : types.items()) {
    require_one_of(type, {special, "full_attention"});
    kinds.push_back(type.string() == special);
  }
  if (std::ssize(kinds) != layers)
    types.fail(cat("lists ", kinds.size(), " layers, but num_hidden_layers is ", layers));
  return kinds;
}

std::vector<int64_t> read_optional_windows(const JsonField& config, int64_t layers, int64_t default_window,
                                           const std::function<bool(int64_t layer)>& slides_by_rule) {
  const bool is_null =
      config.value().find("sliding_window") != nullptr && !config["sliding_window"].present();
  const bool used = config["use_sliding_window"].boolean_or(false) && !is_null;
  const int64_t window = used ? read_size(config["sliding_window"], default_window) : 0;
  const auto by_rule = [&](int64_t layer) { return window > 0 && slides_by_rule(layer); };
  std::vector<int64_t> windows;
  for (const bool slides : read_layer_kinds(config, layers, "sliding_attention", by_rule)) {
    if (slides && window == 0)
      config["layer_types"].fail("has sliding layers, which need use_sliding_window and a sliding_window");
    windows.push_back(slides ? window : 0);
  }
  return windows;
}

}  // namespace sixfold
