#include "checkpoint/adapter_plan.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "checkpoint/adapter_names.h"
#include "checkpoint/task_files.h"

namespace sixfold {
namespace {

// Plain names.
const std::string table_name = "model.embed_tokens.weight";
const std::string head_name = "lm_head.weight";

constexpr size_t name_limit_bytes = 1000;  // std::regex recurses for each character.

[[noreturn]] void fail_damaged(std::string_view problem) {
  throw Error(Code::bad_checkpoint,
              {.cause = cat("the adapter is inconsistent: ", problem),
               .remedy = "use the adapter_config.json and the weights that one save_pretrained wrote"});
}

StoredTensor stored(const WeightSource& source, const std::string& name) {
  TensorView view = source.find(name).value();
  if (is_float(view.type)) return {&source, name, std::move(view)};
  throw Error(Code::unsupported,
              {.cause = cat(quote(name), " is stored as ", name_of(view.type), ", so it cannot be merged"),
               .remedy = "use an adapter and a base (--base) whose weights are in BF16, F16 or F32"});
}

// What the adapter holds for one weight.
struct Change {
  std::string module;                       // As the adapter names it.
  std::string example;                      // One of its tensors.
  std::optional<StoredTensor> replacement;  // Of the base's weight, and so of any that is tied to it.
  std::optional<StoredTensor> copy;         // Trained apart from the base's weight.
  std::optional<StoredTensor> a, b, table_a, table_b, magnitudes, shift, token_rows;
};

struct Role {
  std::string_view ending;
  std::optional<StoredTensor> Change::* slot;
  std::string_view parameter = ".weight";
};
constexpr std::array roles = {
    Role{".lora_A.weight", &Change::a},
    Role{".lora_B.weight", &Change::b},
    Role{".lora_B.bias", &Change::shift, ".bias"},
    Role{".lora_embedding_A", &Change::table_a},
    Role{".lora_embedding_B", &Change::table_b},
    Role{".lora_magnitude_vector", &Change::magnitudes},
    Role{".lora_magnitude_vector.weight", &Change::magnitudes},
    Role{".token_adapter.trainable_tokens_delta", &Change::token_rows},
};

class Planner {
 public:
  Planner(const AdapterConfig& config, const Checkpoint& base, const Observer& observer)
      : config_(config), base_(base), observer_(observer), names_(base.names()) {}

  MergePlan plan(const WeightSource& adapter) {
    collect(adapter);
    warn_of_missing_targets();
    warn_of_missing_copies();
    const bool tied = head_is_tied();
    if (tied) plan_tied_pair();
    for (const auto& [name, change] : changes_) {
      if (tied && (name == table_name || name == head_name)) continue;
      if (!names_.contains(name)) fail_unmatched(name, change);
      weights_[name] = change.copy ? updated(name, *change.copy) : updated(name, start_of(name));
    }
    MergePlan plan{.vocabulary = new_vocabulary()};
    for (auto& [name, weight] : weights_) {
      weight.name = names_.own_name(name);
      plan.weights.push_back(std::move(weight));
    }
    return plan;
  }

 private:
  void collect(const WeightSource& adapter) {
    const bool sees = read_image_processor(base_.folder()).present();
    std::set<std::string> left_out;
    const std::vector<std::string> tensors = adapter.names();
    const bool is_multimodal =
        std::ranges::any_of(tensors, [](const auto& name) { return is_nested(unwrapped(name)); });
    for (const std::string& tensor : tensors) {
      if (tensor.size() > name_limit_bytes) fail_damaged(cat("no model has a tensor called ", quote(tensor)));
      const std::string name(unwrapped(tensor));
      if (names_.is_in_other_part(name) ? !sees : is_multimodal && !is_in_language_model(name)) {
        left_out.insert(part_of(name));
      } else {
        file_tensor(name, stored(adapter, tensor));
      }
    }
    if (changes_.empty())
      throw Error(
          Code::bad_checkpoint,
          {.cause = "the adapter holds no tensor of the language model",
           .remedy = "use the base model itself; or, if the adapter was saved empty (as under DeepSpeed "
                     "ZeRO-3 or FSDP), gather its weights and save it again"});
    if (!left_out.empty())
      observer_.notice(
          cat("The adapter's changes to ", join(left_out), " are left out, as the base does not use them."));
  }

  void file_tensor(std::string name, StoredTensor tensor) {
    const auto* role = std::ranges::find_if(roles, [&](const Role& r) { return name.ends_with(r.ending); });
    if (role != roles.end()) {
      name.resize(name.size() - role->ending.size());
      Change& change = changes_[names_.paired_with(cat(name, role->parameter))];
      change.module = name;
      change.example = tensor.name;
      change.*role->slot = std::move(tensor);
      return;
    }
    const WholeWeight whole = without_wrappers(std::move(name));
    const bool is_copy = whole.is_copy || (!whole.is_original && config_.is_in_copied_module(whole.name));
    Change& change = changes_[names_.paired_with(whole.name)];
    change.example = tensor.name;
    (is_copy ? change.copy : change.replacement) = std::move(tensor);
  }

  // The only sign of a base that is as wide as the right one, and deeper.
  void warn_of_missing_targets() const {
    constexpr std::string_view ending = ".weight";
    for (const auto& [name, own_name] : names_.all()) {
      if (!name.ends_with(ending) || changes_.contains(name) || name == head_name || name == table_name ||
          names_.is_in_other_part(name))
        continue;
      const std::string module = name.substr(0, name.size() - ending.size());
      if (!config_.surely_targets(module)) continue;
      observer_.notice(cat("Warning: the adapter has nothing for ", quote(module),
                           ", which its target_modules name. Check that it was trained on this base."));
      return;
    }
  }

  // As when only the LoRA's own matrices were saved.
  void warn_of_missing_copies() const {
    const auto warn = [&](std::string_view what, std::string_view setting) {
      observer_.notice(
          cat("Warning: the adapter lacks ", what, ", which its ", setting,
              " says was trained. The base's is used, so answers may differ from the trained model's."));
    };
    if (config_.trains_tokens() &&
        std::ranges::none_of(changes_, [](const auto& entry) { return entry.second.token_rows.has_value(); }))
      warn("the embedding of each token", "trainable_token_indices");
    std::set<std::string> names = {head_name};  // A tied head is not among the base's weights.
    for (const auto& [name, own_name] : names_.all())
      if (!names_.is_in_other_part(name)) names.insert(name);
    for (const std::string& name : names) {
      const bool follows_table =
          name == head_name && config_.keeps_head_tied() && changes_.contains(table_name);
      if (config_.is_in_copied_module(name) && !changes_.contains(name) && !follows_table)
        return warn(quote(name), "modules_to_save");
    }
  }

  bool head_is_tied() const {
    if (!names_.contains(table_name) || !names_.contains(head_name))
      return names_.contains(table_name) || names_.contains(head_name);
    if (!changes_.contains(table_name) && !changes_.contains(head_name))
      return false;  // It makes no difference.
    const JsonField& config = base_.config();
    if (!config["tie_word_embeddings"].or_else(config["text_config"]["tie_word_embeddings"]).boolean_or(true))
      return false;
    return std::ranges::equal(from_base(table_name).view.bytes, from_base(head_name).view.bytes);
  }

  // The table and the head are one matrix, which takes the updates of both. A trained copy leaves the pair.
  void plan_tied_pair() {
    if (!changes_.contains(table_name) && !changes_.contains(head_name)) return;
    const Change &table = changes_[table_name], &head = changes_[head_name];
    const std::string& kept = names_.contains(table_name) ? table_name : head_name;
    const StoredTensor start = table.replacement.value_or(head.replacement.value_or(from_base(kept)));
    require_same_shape(kept, start);
    MergedWeight shared{.dims = start.view.dims, .start = start};
    if (!table.copy) add_updates(table_name, shared);
    if (!head.copy) add_updates(head_name, shared);
    if (!table.copy && !head.copy && (table.table_a || head.a))
      observer_.notice(
          "Warning: the base's embeddings and head are one matrix, so a LoRA on either is merged into both, "
          "as "
          "in PEFT's merge_and_unload. Answers may differ from those of the unmerged adapter.");

    const bool head_follows = table.copy && config_.keeps_head_tied();
    weights_[table_name] = table.copy ? updated(table_name, *table.copy) : shared;
    weights_[head_name] = head.copy      ? updated(head_name, *head.copy)
                          : head_follows ? weights_[table_name]
                                         : shared;
    if (head.copy || (table.copy && !head_follows)) return;
    std::erase_if(weights_, [&](const auto& entry) { return !names_.contains(entry.first); });
  }

  StoredTensor from_base(const std::string& name) const { return stored(base_, names_.own_name(name)); }

  StoredTensor start_of(const std::string& name) const {
    const Change& change = changes_.at(name);
    return change.replacement ? *change.replacement : from_base(name);
  }

  MergedWeight updated(const std::string& name, const StoredTensor& start) const {
    require_same_shape(name, start);
    MergedWeight weight{.dims = start.view.dims, .start = start};
    add_updates(name, weight);
    return weight;
  }

  // But for the number of tokens.
  void require_same_shape(const std::string& name, const StoredTensor& tensor) const {
    const std::string& other = name == table_name ? head_name : table_name;
    Dims dims = from_base(names_.contains(name) ? name : other).view.dims;
    if ((name == table_name || name == head_name) && dims.size() == 2 && tensor.view.dims.size() == 2)
      dims[0] = tensor.view.dims[0];
    require_shape(tensor, dims);
  }

  void add_updates(const std::string& name, MergedWeight& weight) const {
    const Change& change = changes_.at(name);
    const bool has_lora = change.a || change.b || change.table_a || change.table_b || change.magnitudes;
    if ((has_lora || change.token_rows) && weight.dims.size() != 2)
      throw Error(
          Code::unsupported,
          {.cause = cat("the adapter has a LoRA on ", quote(change.module), ", which is not a matrix"),
           .remedy = "in PEFT, call merge_and_unload and save_pretrained, and name that folder"});
    if (has_lora) weight.updates.emplace_back(product_for(change, weight.dims));
    if (change.token_rows) add_token_rows(name, weight);
    if (change.shift) {
      require_shape(*change.shift, {element_count(weight.dims)});
      weight.updates.emplace_back(AddVector{*change.shift, static_cast<float>(config_.scale(change.module))});
    }
  }

  AddProduct product_for(const Change& change, const Dims& dims) const {
    const bool transposed = change.table_a.has_value();
    const auto &a = transposed ? change.table_a : change.a, &b = transposed ? change.table_b : change.b;
    if (!a || !b) fail_damaged(cat(quote(change.module), " lacks one of its two matrices"));
    if (config_.uses_dora() != change.magnitudes.has_value())
      fail_damaged(cat("use_dora is ", config_.uses_dora() ? "true, but " : "false, but ",
                       quote(change.module), change.magnitudes ? " has magnitudes" : " has no magnitudes"));
    const int64_t rank = config_.rank(change.module);
    if (a->view.dims.size() != 2 || a->view.dims[0] != rank)
      fail_damaged(cat("its settings give ", quote(change.module), " a rank of ", rank,
                       ", but its first matrix has shape [", join(a->view.dims), "]"));
    const int64_t inputs = dims[transposed ? 0 : 1], outputs = dims[transposed ? 1 : 0];
    require_shape(*a, {rank, inputs});
    require_shape(*b, {outputs, rank});
    if (change.magnitudes) require_shape(*change.magnitudes, {outputs});
    return {*a, *b, change.magnitudes, static_cast<float>(config_.scale(change.module)), transposed};
  }

  void add_token_rows(const std::string& name, MergedWeight& weight) const {
    const Change& change = changes_.at(name);
    const std::vector<int64_t> tokens = config_.trained_tokens(change.module, name == table_name);
    if (tokens.empty()) {
      // A tied head repeats the table's rows.
      if (name == head_name && !weight.updates.empty() &&
          std::holds_alternative<ReplaceRows>(weight.updates[0]))
        return;
      fail_damaged(cat("trainable_token_indices names no tokens for ", quote(change.module)));
    }
    require_shape(change.token_rows.value(), {std::ssize(tokens), weight.dims[1]});
    for (const int64_t token : std::set(tokens.begin(), tokens.end())) {
      if (token > weight.dims[0]) fail_unsaved_rows(cat("it has no embedding for token ", weight.dims[0]));
      if (token == weight.dims[0]) ++weight.dims[0];
    }
    weight.updates.emplace_back(ReplaceRows{change.token_rows.value(), tokens});
  }

  std::optional<int64_t> new_vocabulary() const {
    std::set<int64_t> before, after;
    for (const std::string& name : {table_name, head_name}) {
      const Dims stored_dims =
          names_.contains(name) ? base_.find(names_.own_name(name)).value().dims : Dims();
      const Dims& dims = weights_.contains(name) ? weights_.at(name).dims : stored_dims;
      if (!stored_dims.empty()) before.insert(stored_dims[0]);
      if (!dims.empty()) after.insert(dims[0]);
    }
    if (after == before) return std::nullopt;
    if (after.size() > 1)
      fail_unsaved_rows(
          cat("its embeddings and its head differ in size (", join(after, " and "), " tokens)"));
    return *after.begin();
  }

  void require_shape(const StoredTensor& tensor, const Dims& dims) const {
    if (tensor.view.dims != dims)
      fail_other_base(cat(quote(tensor.name), " has shape [", join(tensor.view.dims),
                          "], where the base needs [", join(dims), "]"));
  }

  [[noreturn]] void fail_unmatched(const std::string& name, const Change& change) const {
    if (change.shift)
      throw Error(Code::unsupported,
                  {.cause = cat("the adapter adds a bias (lora_bias) to ", quote(change.module),
                                ", which has none in the base to merge it into"),
                   .remedy = "train it with lora_bias=False; PEFT cannot merge this either"});
    fail_other_base(cat("it has ", quote(change.example), ", and the base has no ", quote(name)));
  }

  [[noreturn]] void fail_other_base(std::string_view problem) const {
    throw Error(Code::bad_checkpoint,
                {.cause = cat("the adapter does not fit the base ", base_.folder(), ": ", problem),
                 .remedy = "name the model that it was trained on with --base"});
  }

  [[noreturn]] static void fail_unsaved_rows(std::string_view problem) {
    throw Error(Code::bad_checkpoint, {.cause = cat("the adapter changes the vocabulary, but ", problem),
                                       .remedy = "save it again with save_embedding_layers=True, or name the "
                                                 "resized model that it was trained on with --base"});
  }

  const AdapterConfig& config_;
  const Checkpoint& base_;
  const Observer& observer_;
  const BaseNames names_;
  std::map<std::string, Change> changes_;  // This and the next are by plain name.
  std::map<std::string, MergedWeight> weights_;
};

}  // namespace

MergePlan plan_merge(const AdapterConfig& config, const WeightSource& adapter, const Checkpoint& base,
                     const Observer& observer) {
  return Planner(config, base, observer).plan(adapter);
}

}  // namespace sixfold
