#include "nn/blocks.h"

#include <algorithm>
#include <cmath>

namespace sixfold {

Qkv project_heads(const Scope& scope, Value x, const Heads& heads, bool bias) {
  const auto project = [&](std::string_view name, int64_t count) {
    return split_heads(linear(scope / name, x, count * heads.size, bias), count);
  };
  return {project("q_proj", heads.queries), project("k_proj", heads.keys), project("v_proj", heads.keys)};
}

Qkv rotate(const Qkv& heads, Value table) { return {rope(heads.q, table), rope(heads.k, table), heads.v}; }

// R(k + b) - b = k + (R - I)(k + b), and large biases lie where R turns slowly.
Qkv project_and_rotate_biased(const Scope& scope, Value x, const Heads& heads, Value table, Value changes) {
  // Named, as "*/add" stands for the residual stream.
  const auto sum = [&](std::string_view name, Value a, Value b) {
    return scope.builder().add(Op::add, {a, b}, Json::object(), (scope / name).name());
  };
  const int64_t width = heads.keys * heads.size;
  const Value q = linear(scope / "q_proj", x, heads.queries * heads.size, /*bias=*/true);
  const Value k = linear(scope / "k_proj", x, width);
  const Value v = linear(scope / "v_proj", x, width, /*bias=*/true);
  const Value biased = sum("k_biased", k, (scope / "k_proj" / "bias").weight({width}));
  const Value turned = sum("k_turned", k, merge_heads(rope(split_heads(biased, heads.keys), changes)));
  return {rope(split_heads(q, heads.queries), table), split_heads(turned, heads.keys),
          split_heads(v, heads.keys)};
}

// The queries take the keys' magnitude too.
Rope query_angles(Rope angles) {
  angles.magnitude *= angles.magnitude;
  return angles;
}

Rope key_changes(Rope angles) {
  angles.magnitude = 1;
  angles.gives_change = true;
  return angles;
}

Value attend(const Scope& scope, const Qkv& heads, int64_t window) {
  return attend(scope, heads, Attends::over_cache, 1 / std::sqrt(static_cast<double>(heads.q.size(-1))),
                window);
}

Value attend(const Scope& scope, const Qkv& heads, Attends attends, double scale, int64_t window) {
  const auto& [q, k, v] = heads;
  return merge_heads(
      attends == Attends::over_cache
          ? attention(scope, q, k, v, scale, window)
          : encoder_attention(scope, q, k, v, scale, {attends == Attends::to_earlier_rows, window}));
}

Activation read_activation(const JsonField& setting, std::string_view fallback) {
  require_one_of(setting, {"gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "silu", "swish"});
  const std::string name = setting.string_or(fallback);
  if (name == "gelu") return exact_gelu;
  return name.starts_with("gelu") ? gelu : silu;
}

Scope find_prefix(const Scope& root, std::initializer_list<std::string_view> prefixes,
                  std::string_view weight) {
  const auto under = [&](std::string_view prefix) { return prefix.empty() ? root : root / prefix; };
  const auto* found =
      std::ranges::find_if(prefixes, [&](auto prefix) { return (under(prefix) / weight).is_stored(); });
  return under(*(found != prefixes.end() ? found : prefixes.begin()));
}

GatedMlp GatedMlp::in(const Scope& scope, int64_t width, bool bias) {
  return {scope / "gate_proj", scope / "up_proj", scope / "down_proj", width, bias};
}

Value gated_mlp(const GatedMlp& mlp, Value x) {
  const Value gate = mlp.activation(linear(mlp.gate, x, mlp.width, mlp.bias));
  const Value up = linear(mlp.up, x, mlp.width, mlp.bias);
  return linear(mlp.down, gate * up, x.size(-1), mlp.bias);
}

Value offset_norm(const Scope& scope, Value x, double epsilon, double factor) {
  std::vector<float> gain = (scope / "weight").values(x.size(-1));
  for (float& value : gain) value = static_cast<float>((1.0 + value) * factor);
  return rms_norm(scope, x, (scope / "gain").computed(std::move(gain)), epsilon);
}

LanguageHead language_head(const Scope& head, const Scope& table, Value x, int64_t vocabulary, bool tied) {
  const std::optional<TensorView> own = head.weights().find((head / "weight").name());
  const std::optional<TensorView> shared = head.weights().find(table.name());
  if (tied && own && shared) tied = std::ranges::equal(own->bytes, shared->bytes);
  const Scope stored = tied && own && !shared ? head / "weight" : table;
  const Value embeddings = stored.weight({vocabulary, x.size(-1)});
  return {tied ? linear(head, wanted_rows(x), embeddings) : linear(head, wanted_rows(x), vocabulary), stored};
}

}  // namespace sixfold
