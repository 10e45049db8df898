#include "nn/sentence_head.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sixfold {
namespace {

struct Mode {
  Pooling pooling;
  std::string_view name;
  std::string_view flag;  // In the older spelling, which joins the results in this order.
};
constexpr auto modes =
    std::to_array<Mode>({{Pooling::first, "cls", "pooling_mode_cls_token"},
                         {Pooling::max, "max", "pooling_mode_max_tokens"},
                         {Pooling::mean, "mean", "pooling_mode_mean_tokens"},
                         {Pooling::root_mean, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
                         {Pooling::weighted_mean, "weightedmean", "pooling_mode_weightedmean_tokens"},
                         {Pooling::last, "lasttoken", "pooling_mode_lasttoken"}});

std::vector<Pooling> read_poolings(const JsonField& config) {
  if (config.value().as_object().empty())
    throw Error(Code::bad_checkpoint,
                {.cause = cat(config.where(), " is missing or empty, and modules.json names it"),
                 .remedy = "copy the model's whole folder, with its subfolders"});
  std::vector<Pooling> poolings;
  if (const JsonField named = config["pooling_mode"]; named.present()) {
    Json::Array known;
    for (const Mode& mode : modes) known.emplace_back(mode.name);
    for (const JsonField& name : named.value().is_array() ? named.items() : std::vector{named}) {
      require_one_of(name, known);
      poolings.push_back(std::ranges::find(modes, name.string(), &Mode::name)->pooling);
    }
  } else {
    for (const Mode& mode : modes)
      if (config[mode.flag].boolean_or(false)) poolings.push_back(mode.pooling);
  }
  return poolings.empty() ? std::vector{Pooling::mean} : poolings;
}

Value pool_module(const Scope& scope, const JsonField& config, Value states) {
  std::vector<Value> parts;
  for (const Pooling pooling : read_poolings(config))
    parts.push_back(pool(scope / std::ssize(parts), states, pooling));
  return concat(parts, -1);
}

Value dense_module(const Scope& scope, const JsonField& config, Value x) {
  require_one_of(config["use_residual"], {false});
  const JsonField activation = config["activation_function"];
  constexpr std::string_view usual = "torch.nn.modules.activation.Tanh",
                             none = "torch.nn.modules.linear.Identity";
  require_one_of(activation,
                 {usual, none, "torch.nn.modules.activation.GELU", "torch.nn.modules.activation.Sigmoid"});
  const Value y =
      linear(scope / "linear", x, read_size(config["out_features"]), config["bias"].boolean_or(true));
  const std::string name = activation.string_or(usual);
  if (name == none) return y;
  return name == usual ? tanh(y) : name.ends_with("GELU") ? exact_gelu(y) : sigmoid(y);
}

// An RMS norm, as that does not overflow fp16 on its way.
Value to_unit_length(const Scope& scope, Value x) {
  const std::vector<float> gain(x.size(-1), 1 / std::sqrt(static_cast<float>(x.size(-1))));
  return rms_norm(scope, x, (scope / "gain").computed(gain), /*epsilon=*/1e-20);
}

}  // namespace

SentenceHead sentence_head(const Scope& root, Value states, std::span<const SentenceModule> modules) {
  if (modules.empty()) return {pool(root / "pooling", states, Pooling::mean)};
  SentenceHead head{states};
  for (const auto& [kind, folder, config] : modules) {
    const Scope scope = root / folder;
    const bool is_pooled = head.vector.shape()[0] == wanted_axis;
    if (kind == "Dropout") continue;
    if (is_pooled) require_one_of(config["module_input_name"], {"sentence_embedding"});
    head.is_normalised = kind == "Normalize";
    if (kind == "Pooling" && !is_pooled) {
      head.vector = pool_module(scope, config, states);
      head.pools_prompt = config["include_prompt"].boolean_or(true);
    } else if (kind == "Dense" && is_pooled) {
      head.vector = dense_module(scope, config, head.vector);
    } else if (kind == "LayerNorm" && is_pooled) {
      head.vector = layer_norm(scope / "norm", head.vector, /*epsilon=*/1e-5);
    } else if (kind == "Normalize" && is_pooled) {
      head.vector = to_unit_length(scope, head.vector);
    } else {
      throw Error(Code::unsupported,
                  {.cause = cat("modules.json has the module ", quote(kind), is_pooled ? " after" : " before",
                                " its pooling, which Sixfold does not implement"),
                   .remedy = "use a model that gives one dense vector: Pooling, then any of Dense, LayerNorm "
                             "and Normalize"});
    }
  }
  return head.vector.id == states.id ? sentence_head(root, states, {}) : head;
}

}  // namespace sixfold
