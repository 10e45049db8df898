#include "checkpoint/adapter_config.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checkpoint/adapter.h"

namespace sixfold {
namespace {

constexpr int64_t default_rank = 8;
constexpr double default_alpha = 8;
constexpr size_t pattern_limit_bytes = 1000;  // std::regex recurses for each character.

constexpr std::string_view merge_remedy =
    "in PEFT, call merge_and_unload and save_pretrained, and name that folder";
constexpr std::string_view retrain_remedy = "train a plain LoRA, or fine-tune the whole model";

struct Variant {
  std::string_view key, problem, remedy;
};
constexpr std::array refused_variants = {
    Variant{"alora_invocation_tokens", "an activated LoRA acts on only some tokens, so it cannot be merged",
            retrain_remedy},
    Variant{"arrow_config", "Arrow chooses among LoRAs for each token, so it cannot be merged",
            retrain_remedy},
    Variant{"use_qalora", "a QA-LoRA belongs to a GPTQ base, which Sixfold does not read", retrain_remedy},
    Variant{"layer_replication", "Sixfold does not repeat a base's layers", merge_remedy},
    Variant{"target_parameters", "Sixfold merges only LoRAs on whole modules", merge_remedy},
};

// Those that we read, that matter only in training, or that the tensors' own names and shapes repeat.
// PEFT itself disregards fan_in_fan_out for a Linear, and no family has another kind of matrix.
constexpr auto understood_keys = std::to_array<std::string_view>({"alpha_pattern",
                                                                  "auto_mapping",
                                                                  "base_model_name_or_path",
                                                                  "bias",
                                                                  "corda_config",
                                                                  "ensure_weight_tying",
                                                                  "eva_config",
                                                                  "exclude_modules",
                                                                  "fan_in_fan_out",
                                                                  "inference_mode",
                                                                  "init_lora_weights",
                                                                  "layers_pattern",
                                                                  "layers_to_transform",
                                                                  "loftq_config",
                                                                  "lora_alpha",
                                                                  "lora_bias",
                                                                  "lora_dropout",
                                                                  "megatron_config",
                                                                  "megatron_core",
                                                                  "modules_to_save",
                                                                  "peft_type",
                                                                  "peft_version",
                                                                  "qalora_group_size",
                                                                  "r",
                                                                  "rank_pattern",
                                                                  "revision",
                                                                  "runtime_config",
                                                                  "target_modules",
                                                                  "task_type",
                                                                  "trainable_token_indices",
                                                                  "use_dora",
                                                                  "use_rslora"});

bool is_set(const JsonField& field) {
  return field.present() && field.value() != Json(false) && field.value() != Json(Json::Array()) &&
         field.value() != Json::object();
}

[[noreturn]] void refuse(const JsonField& field, std::string_view problem, std::string_view remedy) {
  const Json& value = field.value();
  throw Error(Code::unsupported,
              {.cause = cat(field.where(), " is ",
                            quote(value.is_string() ? value.as_string() : value.dump()), ": ", problem),
               .remedy = std::string(remedy)});
}

void require_language_lora(const JsonField& config) {
  if (!config["peft_type"].present())
    throw Error(
        Code::unsupported,
        {.cause = cat(config["peft_type"].where(), " is missing, so PEFT did not save this adapter"),
         .remedy = "merge it with the tool that trained it (mlx_lm.fuse for MLX), and name that folder"});
  const std::string type = to_lower(config["peft_type"].string());
  const bool is_prompt = type.ends_with("_tuning") || type == "adaption_prompt" || type == "cpt";
  if (type != "lora")
    refuse(config["peft_type"], "Sixfold merges only LORA", is_prompt ? retrain_remedy : merge_remedy);
  const std::string task = config["task_type"].string_or("");
  if (task == "SEQ_CLS") refuse(config["task_type"], "Sixfold does not merge a classifier", merge_remedy);
  if (task == "TOKEN_CLS" || task == "QUESTION_ANS")
    refuse(config["task_type"], "that model does not generate text", "use an adapter trained as CAUSAL_LM");
}

void require_unchanged_base(const JsonField& method) {
  if (!method.present() || method.value().is_bool()) return;
  const std::string name = to_lower(method.string());
  if (name == "gaussian" || name == "eva" || name == "orthogonal") return;
  if (name.starts_with("pissa") || name == "olora" || name == "corda")
    refuse(
        method, "that changed the base's weights before training, and the adapter does not hold the change",
        cat("save it as a plain LoRA, with save_pretrained's path_initial_model_for_weight_conversion; or, ",
            merge_remedy));
  refuse(method, "that may have changed the base's weights before training", merge_remedy);
}

// PEFT names a new variant's switch use_NAME or NAME_config. Trainers add other keys for their own records.
void check_other_keys(const JsonField& config, const Observer& observer) {
  for (const Variant& variant : refused_variants)
    if (is_set(config[variant.key])) refuse(config[variant.key], variant.problem, variant.remedy);
  for (const auto& [key, field] : config.members()) {
    if (!is_set(field) || std::ranges::count(understood_keys, key) > 0) continue;
    if (key.starts_with("use_") || key.ends_with("_config"))
      refuse(config[key], "Sixfold does not know that variant of LoRA", merge_remedy);
    observer.notice(cat("Warning: ", adapter_config_file, " has the unknown setting ", quote(key),
                        ", which is taken to matter only in training."));
  }
}

std::vector<std::string> strings_of(const JsonField& list) {
  std::vector<std::string> strings;
  if (list.present())
    for (const JsonField& item : list.items()) strings.push_back(item.string());
  return strings;
}

}  // namespace

AdapterConfig::AdapterConfig(const Path& folder, const Observer& observer)
    : config_(read_adapter_settings(folder)) {
  require_language_lora(config_);
  require_unchanged_base(config_["init_lora_weights"]);
  check_other_keys(config_, observer);
  ranks_ = read_patterns(config_["rank_pattern"]);
  alphas_ = read_patterns(config_["alpha_pattern"]);
}

AdapterConfig::Patterns AdapterConfig::read_patterns(const JsonField& table) {
  Patterns patterns;
  if (!table.present()) return patterns;
  for (const auto& [pattern, value] : table.members()) {
    if (pattern.size() > pattern_limit_bytes)
      value.fail(cat("has a pattern of more than ", pattern_limit_bytes, " characters"));
    try {
      patterns.emplace_back(std::regex(cat(R"((.*\.)?()", pattern, ")")), value);
    } catch (const std::regex_error&) {
      refuse(value, "its pattern is not a regular expression that Sixfold reads",
             cat("write it in ECMAScript's syntax; or, ", merge_remedy));
    }
  }
  return patterns;
}

JsonField AdapterConfig::setting_for(const std::string& module, const Patterns& patterns,
                                     const JsonField& usual) {
  for (const auto& [pattern, value] : patterns)
    if (std::regex_match(module, pattern)) return value;
  return usual;
}

int64_t AdapterConfig::rank(const std::string& module) const {
  const JsonField field = setting_for(module, ranks_, config_["r"]);
  return field.present() ? field.integer(1) : default_rank;
}

double AdapterConfig::scale(const std::string& module) const {
  const double alpha = setting_for(module, alphas_, config_["lora_alpha"]).number_or(default_alpha);
  const auto size = static_cast<double>(rank(module));
  return alpha / (config_["use_rslora"].boolean_or(false) ? std::sqrt(size) : size);
}

bool AdapterConfig::surely_targets(std::string_view module) const {
  const JsonField targets = config_["target_modules"];
  if (!targets.present() || !targets.value().is_array() || is_set(config_["layers_to_transform"]) ||
      is_set(config_["exclude_modules"]))
    return false;
  return std::ranges::any_of(strings_of(targets), [&](const std::string& target) {
    return module == target || module.ends_with("." + target);
  });
}

bool AdapterConfig::is_in_copied_module(std::string_view tensor) const {
  return std::ranges::any_of(strings_of(config_["modules_to_save"]), [&](const std::string& module) {
    return tensor.find(module + ".") != std::string_view::npos;
  });
}

std::vector<int64_t> AdapterConfig::trained_tokens(std::string_view module, bool is_embedding_table) const {
  constexpr int64_t largest = std::numeric_limits<int32_t>::max();
  const JsonField tokens = config_["trainable_token_indices"];
  if (!tokens.present()) return {};
  if (!tokens.value().is_object())
    return is_embedding_table ? tokens.integers(0, largest) : std::vector<int64_t>();
  for (const auto& [ending, list] : tokens.members())
    if (module.ends_with(ending)) return list.integers(0, largest);
  return {};
}

}  // namespace sixfold
