#include "nn/settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sixfold {
namespace {

// Llama 3 slows the waves that are longer than its original context, and blends those near that length
// (Grattafiori et al., 2024).
void apply_llama3_scaling(const JsonField& scaling, const JsonField& config,
                          std::vector<float>& frequencies) {
  const double factor = read_positive(scaling["factor"], scaling["factor"].number());
  const double low = scaling["low_freq_factor"].number(), high = scaling["high_freq_factor"].number();
  if (high <= low) scaling["high_freq_factor"].fail("should be above low_freq_factor");
  const int64_t original = read_size(config["original_max_position_embeddings"]
                                         .or_else(scaling["original_max_position_embeddings"])
                                         .or_else(config["max_position_embeddings"]));
  for (float& frequency : frequencies) {
    const double turns = static_cast<double>(original) * frequency / (2 * std::numbers::pi);
    const double unscaled_share = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    frequency = static_cast<float>(frequency * (unscaled_share + (1 - unscaled_share) / factor));
  }
}

}  // namespace

int64_t read_size(const JsonField& setting) { return setting.integer(1, int64_t{1} << 28); }
int64_t read_size(const JsonField& setting, int64_t fallback) {
  return setting.present() ? read_size(setting) : fallback;
}

double read_positive(const JsonField& setting, double fallback) {
  const double value = setting.number_or(fallback);
  if (value <= 0) setting.fail(cat("should be positive, but is ", value));
  return value;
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

Heads read_heads(const JsonField& config, int64_t default_keys) {
  Heads heads{.queries = read_size(config["num_attention_heads"])};
  heads.keys = read_size(config["num_key_value_heads"], default_keys > 0 ? default_keys : heads.queries);
  heads.size = read_size(config["head_dim"], read_size(config["hidden_size"]) / heads.queries);
  if (heads.queries % heads.keys != 0)
    config["num_key_value_heads"].fail(
        cat("is ", heads.keys, ", which does not divide the ", heads.queries, " query heads"));
  if (heads.size == 0 || heads.size % 2 != 0 || heads.size > 4096)
    config["head_dim"].fail(cat("comes to ", heads.size, ", and should be an even number from 2 to 4096"));
  return heads;
}

std::vector<float> read_rope_frequencies(const JsonField& config, int64_t head_size, double default_theta) {
  const JsonField rope = config["rope_scaling"].or_else(config["rope_parameters"]);
  const JsonField type = rope["rope_type"].or_else(rope["type"]);
  require_one_of(type, {"default", "linear", "llama3"});
  require_one_of(rope["partial_rotary_factor"].or_else(config["partial_rotary_factor"]), {1});
  require_one_of(config["rope_interleaved"], {false});
  const JsonField base =
      rope["rope_theta"].or_else(config["rope_theta"]).or_else(config["rope_parameters"]["rope_theta"]);
  const auto theta = static_cast<float>(read_positive(base, default_theta));

  std::vector<float> frequencies;
  for (int64_t i = 0; i < head_size; i += 2)
    frequencies.push_back(1.0F / std::pow(theta, static_cast<float>(i) / static_cast<float>(head_size)));
  if (type.string_or("") == "llama3") apply_llama3_scaling(rope, config, frequencies);
  if (type.string_or("") == "linear")
    for (float& frequency : frequencies)
      frequency /= static_cast<float>(read_positive(rope["factor"], rope["factor"].number()));
  return frequencies;
}

}  // namespace sixfold
