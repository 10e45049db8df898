// Llama (Touvron et al., 2023) up to 3.3, and the models that share its shape, such as SmolLM2.

#include "models/family.h"

namespace sixfold {

DecoderParts describe_llama(const TextPart& part, bool tied) {
  const JsonField& json = part.config;
  require_one_of(json["hidden_act"], {"silu", "swish"});
  require_one_of(json["sliding_window"], {Json()});
  const Trunk trunk = read_trunk(json, {.context_limit = 2048});
  const Heads heads = read_heads(json);
  const bool attention_bias = json["attention_bias"].boolean_or(false);
  const bool mlp_bias = json["mlp_bias"].boolean_or(false);

  const auto self_attention = [&](const Scope& scope, Value x, Value table, int64_t /*layer*/) {
    const Qkv qkv = rotate(project_heads(scope, x, heads, attention_bias), table);
    return linear(scope / "o_proj", attend(scope, qkv), trunk.hidden, attention_bias);
  };
  const auto mlp = [&](const Scope& scope, Value x) {
    return gated_mlp(GatedMlp::in(scope, trunk.ffn, mlp_bias), x);
  };
  const Value x = pre_norm_states(part.model, trunk, {read_rope(json, heads.size, 1e4), self_attention, mlp});
  return {language_head(part.head, part.model / "embed_tokens" / "weight", x, trunk.vocabulary, tied),
          trunk.context_limit};
}

Family llama_family() {
  const auto describe = [](const Scope& root, const JsonField& json) {
    return describe_llama(find_text_part(root, json), json["tie_word_embeddings"].boolean_or(false));
  };
  return {.name = "Llama 2 to 3.3, SmolLM2",
          .kinds = {{"llama", "LlamaForCausalLM"}},
          .describe = describe,
          .examples = {"meta-llama/Llama-3.2-1B-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"},
          .real_on_cpu = "HuggingFaceTB/SmolLM2-135M-Instruct",
          .real_on_emulator = "HuggingFaceTB/SmolLM2-135M-Instruct"};
}

}  // namespace sixfold
