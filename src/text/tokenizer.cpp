#include "text/tokenizer.h"

#include <algorithm>

#include "base/text_file.h"
#include "shim/tokenizer.h"
#include "text/special_tokens.h"
#include "text/text_files.h"

namespace sixfold {
namespace {

constexpr uint32_t id_limit = 1 << 22;  // Sixteen times the largest published vocabulary.

[[noreturn]] void fail_tokenizer(std::string_view what, std::string_view reason) {
  throw Error(Code::bad_checkpoint, {.cause = cat(what, ": ", reason.substr(0, 300)),
                                     .remedy = "get the model's original tokenizer.json"});
}

std::string read_tokenizer_file(const Path& folder, std::string_view file) {
  if (!fs::is_directory(folder)) throw file_error("read", folder, ENOENT);
  if (fs::exists(folder / file)) return read_text_file(folder / file);
  throw Error(
      Code::bad_checkpoint,
      {.cause = cat(folder, " has no ", file),
       .remedy = "copy it from the original model, or load the tokenizer in Transformers and call its "
                 "save_pretrained, which makes one from tokenizer.model or vocab.json"});
}

void require_utf8(std::string_view text) {
  if (const size_t good = valid_utf8_length(text); good < text.size())
    throw Error(Code::bad_input,
                {.cause = cat("the text is not UTF-8 at byte ", good), .remedy = "convert it to UTF-8"});
}

}  // namespace

Tokenizer::Tokenizer(const Path& folder) : Tokenizer(folder, "tokenizer.json", std::nullopt) {}

Tokenizer::Tokenizer(const Path& folder, std::string_view file,
                     std::optional<std::vector<Token>> start_tokens)
    : start_tokens_(std::move(start_tokens)) {
  const std::string json = read_tokenizer_file(folder, file);
  const SpecialTokens special = SpecialTokens::read(folder);
  std::string error;
  tokenizer_.reset(shim_tokenizer_new(shim_text(json), special.split, shim_sink(error)), shim_tokenizer_free);
  const auto add = [&](const Json& tokens, bool replace) {
    return shim_tokenizer_add(tokenizer_.get(), shim_text(tokens.dump()), replace, shim_sink(error));
  };
  if (!tokenizer_ || !add(special.added, true) || !add(special.mentioned, false))
    fail_tokenizer(cat("cannot load ", folder / file), error);
  if (const Json* name = special.named.find("eos_token")) end_of_text_ = find(name->as_string());
  keeps_end_ = read_settings(folder, "tokenizer_config.json")["truncation_side"].string_or("") == "left";
}

void Tokenizer::lower_case() {
  std::string error;
  if (!shim_tokenizer_lower_case(tokenizer_.get(), shim_sink(error)))
    fail_tokenizer("cannot make the tokenizer lower the case", error);
}

std::vector<Token> Tokenizer::encode(std::string_view text, Framing framing) const {
  require_utf8(text);
  std::vector<Token> tokens;
  std::string error;
  const bool framed = framing == Framing::add_special_tokens;
  if (!shim_tokenizer_encode(tokenizer_.get(), shim_text(text), framed && !start_tokens_, shim_sink(tokens),
                             shim_sink(error)))
    fail_tokenizer("the tokenizer failed on this text", error);
  if (framed && start_tokens_) tokens.insert(tokens.begin(), start_tokens_->begin(), start_tokens_->end());
  return tokens;
}

Tokenizer::Fitted Tokenizer::encode_within(int64_t limit, std::string_view text,
                                           std::optional<std::string_view> second) const {
  ShimFit fit{.first = shim_text(part_to_keep(limit, text)),
              .second = shim_text(part_to_keep(limit, second.value_or(""))),
              .is_pair = second.has_value(),
              .keeps_end = keeps_end_,
              .limit = static_cast<size_t>(limit)};
  Fitted fitted;
  std::string error;
  if (!shim_tokenizer_encode_within(tokenizer_.get(), &fit, shim_sink(fitted.tokens), shim_sink(fitted.types),
                                    shim_sink(error)))
    fail_tokenizer("the tokenizer failed on this text", error);
  fitted.was_cut = fit.was_cut;
  return fitted;
}

// Twice the tokens keeps this cut well clear of those that stay.
std::string_view Tokenizer::part_to_keep(int64_t limit, std::string_view text) const {
  require_utf8(text);
  for (size_t bytes = 16 * limit + 4096; 2 * bytes < text.size(); bytes *= 2) {
    size_t cut = keeps_end_ ? text.size() - bytes : bytes;
    while (static_cast<uint8_t>(text[cut]) >> 6 == 2) --cut;
    const std::string_view part = keeps_end_ ? text.substr(cut) : text.substr(0, cut);
    if (std::ssize(encode(part, Framing::as_written)) >= 2 * limit) return part;
  }
  return text;
}

std::optional<int64_t> Tokenizer::estimate_if_far_over(int64_t limit, std::string_view text) const {
  for (size_t bytes = size_t{1} << 18; bytes < text.size(); bytes *= 2) {
    const std::string_view start = text.substr(0, valid_utf8_length(text.substr(0, bytes)));
    const int64_t count = std::ssize(encode(start, Framing::as_written));
    // Cutting a text changes only the tokens near the cut.
    if (count > 2 * limit) return count * std::ssize(text) / std::ssize(start);
  }
  return std::nullopt;
}

std::optional<Token> Tokenizer::find(std::string_view spelling) const {
  const int64_t id = shim_tokenizer_find(tokenizer_.get(), shim_text(spelling));
  return id < 0 ? std::nullopt : std::optional(static_cast<Token>(id));
}

std::vector<Tokenizer::Entry> Tokenizer::entries() const {
  std::vector<Entry> entries;
  const auto visit = [](void* target, uint32_t id, ShimText spelling, bool special) noexcept {
    if (id >= id_limit) return;
    auto& all = *static_cast<std::vector<Entry>*>(target);
    all.resize(std::max<size_t>(all.size(), id + 1));
    all[id] = {std::string(spelling.data, spelling.size), special};
  };
  std::string error;
  if (!shim_tokenizer_visit(tokenizer_.get(), &entries, visit, shim_sink(error)))
    fail_tokenizer("cannot list the tokenizer's vocabulary", error);
  return entries;
}

Json Tokenizer::decoder() const {
  std::string json;
  std::string error;
  if (!shim_tokenizer_decoder(tokenizer_.get(), shim_sink(json), shim_sink(error)))
    fail_tokenizer("cannot read the tokenizer's decoder", error);
  return Json::parse(json, "the tokenizer's decoder", Code::internal);
}

}  // namespace sixfold
