#include "models/registry.h"

#include <algorithm>
#include <array>

#include "graph/passes.h"
#include "models/family.h"
#include "nn/settings.h"

namespace sixfold {

DescribeDecoder describe_lfm2, describe_llama;

namespace {

struct Family {
  std::string_view model_type;
  std::string_view architecture;
  DescribeDecoder* describe;
};

constexpr std::array families = {
    Family{"lfm2", "Lfm2ForCausalLM", describe_lfm2},
    Family{"llama", "LlamaForCausalLM", describe_llama},
};

[[noreturn]] void fail_unknown(const JsonField& setting) {
  std::vector<std::string> known;
  known.reserve(families.size());
  for (const Family& family : families)
    known.push_back(cat(family.model_type, " (", family.architecture, ")"));
  throw Error(Code::unsupported, {.cause = cat(setting.where(), " is ", quote(setting.string()),
                                               ", an architecture that Sixfold does not know"),
                                  .remedy = cat("use a model of a known family: ", join(known))});
}

const Family& find_family(const JsonField& config) {
  const auto* family = std::ranges::find(families, config["model_type"].string(), &Family::model_type);
  if (family == families.end()) fail_unknown(config["model_type"]);
  // A classifier or a model with code of its own can have the same model_type.
  if (config["architectures"].present())
    for (const JsonField& architecture : config["architectures"].items())
      if (to_lower(architecture.string()) != to_lower(family->architecture)) fail_unknown(architecture);
  return *family;
}

}  // namespace

void require_known_family(const JsonField& config) { find_family(config); }

DecoderModel describe_decoder(const JsonField& config, const WeightSource& weights) {
  const Family& family = find_family(config);
  require_one_of(config["is_causal"], {true});
  Builder builder;
  const DecoderParts parts = family.describe(Scope(builder, weights), config);
  builder.output("logits", parts.head.logits);

  DecoderModel model{.family = std::string(family.model_type),
                     .graph = remove_dead_nodes(select_rows_early(builder.graph())),
                     .embeddings = parts.head.embeddings.name(),
                     .vocabulary = parts.head.logits.size(-1),
                     .hidden = parts.head.embeddings.stored_dims().back(),
                     .context_limit = parts.context_limit,
                     .unused_weights = weights.names()};
  // Old checkpoints store RoPE's frequencies, and some store a tied head a second time.
  std::erase_if(model.unused_weights, [&](const std::string& name) {
    return builder.graph().find(name) || name.ends_with("rotary_emb.inv_freq") || name == "lm_head.weight";
  });
  return model;
}

}  // namespace sixfold
