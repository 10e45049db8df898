#include "nn/rope_settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nn/settings.h"

namespace sixfold {
namespace {

class Scaling {
 public:
  Scaling(JsonField config, JsonField parameters)
      : config_(std::move(config)), parameters_(std::move(parameters)) {}

  void linear(Rope& rope) const {
    for (float& frequency : rope.frequencies)
      frequency /= static_cast<float>(read_positive(parameters_["factor"]));
  }

  // Slows the waves that are longer than the original context, and blends those near that length (Grattafiori
  // et al., 2024).
  void llama3(Rope& rope) const {
    const double low = parameters_["low_freq_factor"].number(),
                 high = parameters_["high_freq_factor"].number();
    if (high <= low) parameters_["high_freq_factor"].fail("should be above low_freq_factor");
    for (float& frequency : rope.frequencies) {
      const double turns = original() * frequency / (2 * std::numbers::pi);
      blend(frequency, read_positive(parameters_["factor"]), (turns - low) / (high - low));
    }
  }

  // The same idea, with a blend that is linear in the pair's index (Peng et al., 2023).
  void yarn(Rope& rope, double theta) const {
    require_one_of(parameters_["mscale"], {0});
    const auto pairs = static_cast<double>(rope.pairs());
    const auto pair_that_turns = [&](double turns) {
      return pairs * std::log(original() / (2 * std::numbers::pi * turns)) / std::log(theta);
    };
    double first = pair_that_turns(read_positive(parameters_["beta_fast"], 32));
    double last = pair_that_turns(read_positive(parameters_["beta_slow"], 1));
    if (parameters_["truncate"].boolean_or(true)) first = std::floor(first), last = std::ceil(last);
    first = std::max(first, 0.0), last = std::min(last, 2 * pairs - 1);
    const double span = first == last ? 0.001 : last - first;
    for (int64_t pair = 0; pair < rope.pairs(); ++pair)
      blend(rope.frequencies[pair], stretch(), 1 - (static_cast<double>(pair) - first) / span);
    set_magnitude(rope, 1 + 0.1 * std::log(stretch()));
  }

  // A factor for each pair, from one of two lists (Ding et al., 2024). The magnitude holds at every length.
  void longrope(Rope& rope) const {
    rope.long_frequencies = divided(rope.frequencies, parameters_["long_factor"]);
    rope.frequencies = divided(rope.frequencies, parameters_["short_factor"]);
    rope.long_after = static_cast<int64_t>(original());
    set_magnitude(rope, std::sqrt(1 + std::log(stretch()) / std::log(original())));
  }

 private:
  double original() const {
    return static_cast<double>(read_size(config_["original_max_position_embeddings"]
                                             .or_else(parameters_["original_max_position_embeddings"])
                                             .or_else(config_["max_position_embeddings"])));
  }
  double stretch() const {
    if (parameters_["factor"].present()) return read_positive(parameters_["factor"]);
    return static_cast<double>(read_size(config_["max_position_embeddings"])) / original();
  }
  void set_magnitude(Rope& rope, double by_rule) const {
    rope.magnitude =
        static_cast<float>(read_positive(parameters_["attention_factor"], stretch() > 1 ? by_rule : 1));
  }

  static void blend(float& frequency, double factor, double unscaled_share) {
    const double share = std::clamp(unscaled_share, 0.0, 1.0);
    frequency = static_cast<float>(frequency * (share + (1 - share) / factor));
  }

  static std::vector<float> divided(std::vector<float> frequencies, const JsonField& list) {
    const std::vector<JsonField> factors = list.items();
    if (factors.size() != frequencies.size())
      list.fail(cat("has ", factors.size(), " numbers, but RoPE rotates ", frequencies.size(), " pairs"));
    for (size_t i = 0; i < factors.size(); ++i)
      frequencies[i] /= static_cast<float>(read_positive(factors[i]));
    return frequencies;
  }

  JsonField config_;
  JsonField parameters_;
};

// Transformers takes an empty rope_scaling for none.
JsonField parameters_of(const JsonField& config) {
  const JsonField old = config["rope_scaling"];
  return old.present() && !old.members().empty() ? old : config["rope_parameters"];
}

JsonField type_setting(const JsonField& parameters) {
  return parameters["rope_type"].or_else(parameters["type"]);
}

// LongRoPE was first published as "su", and for a while as "yarn".
std::string type_of(const JsonField& parameters) {
  const std::string type = type_setting(parameters).string_or("default");
  return type == "su" || (type == "yarn" && parameters["long_factor"].present()) ? "longrope" : type;
}

JsonField read_either(const JsonField& config, std::string_view key) {
  return parameters_of(config)[key].or_else(config[key]).or_else(config["rope_parameters"][key]);
}

}  // namespace

Rope read_rope(const JsonField& config, int64_t head_size, double default_theta) {
  require_one_of(read_either(config, "partial_rotary_factor"), {1});
  return read_partial_rope(config, head_size, default_theta, 1);
}

Rope read_partial_rope(const JsonField& config, int64_t head_size, double default_theta,
                       double default_share) {
  if (const JsonField parameters = parameters_of(config); parameters.present())
    for (const auto& [kind, entry] : parameters.members())
      if (entry.value().is_object())
        entry.fail("is for one kind of layer, but this family has one RoPE for all");
  const JsonField setting = read_either(config, "partial_rotary_factor");
  const double share = read_positive(setting, default_share);
  const auto size = static_cast<int64_t>(static_cast<double>(head_size) * std::min(share, 1.0));
  if (share > 1 || size == 0 || size % 2 != 0)
    setting.fail(cat("comes to ", share, ", which is no even number of a head's ", head_size, " channels"));
  return scaled_rope(config, parameters_of(config), size,
                     read_positive(read_either(config, "rope_theta"), default_theta));
}

int64_t read_yarn_length(const JsonField& config) {
  const JsonField parameters = parameters_of(config),
                  original = parameters["original_max_position_embeddings"];
  if (type_of(parameters) != "yarn" || !original.present()) return 0;
  const double length = static_cast<double>(read_size(original)) * read_positive(parameters["factor"], 1);
  return static_cast<int64_t>(std::min(length, 0x1p28));
}

Rope scaled_rope(const JsonField& config, const JsonField& parameters, int64_t size, double theta) {
  require_one_of(type_setting(parameters), {"default", "linear", "llama3", "yarn", "longrope", "su"});
  require_one_of(config["rope_interleaved"], {false});
  Rope rope;
  for (int64_t i = 0; i < size; i += 2)
    rope.frequencies.push_back(
        1.0F / std::pow(static_cast<float>(theta), static_cast<float>(i) / static_cast<float>(size)));
  const Scaling scaling(config, parameters);
  const std::string type = type_of(parameters);
  if (type == "longrope") {
    scaling.longrope(rope);
  } else if (type == "yarn") {
    scaling.yarn(rope, theta);
  } else if (type == "llama3") {
    scaling.llama3(rope);
  } else if (type == "linear") {
    scaling.linear(rope);
  }
  return rope;
}

}  // namespace sixfold
