#include "text/grammar.h"

#include <algorithm>
#include <limits>

#include "base/text_file.h"
#include "shim/grammar.h"

namespace sixfold {
namespace {

// After its reason, the crate quotes our whole grammar, in numbered lines.
[[noreturn]] void fail_grammar(std::string_view message) {
  constexpr size_t longest = 300;
  std::string reason;
  for (size_t start = 0; start < message.size() && reason.size() < longest;) {
    const size_t end = std::min(message.find('\n', start), message.size());
    const std::string_view line = trim(message.substr(start, end - start));
    if (line.substr(std::min(line.find_first_not_of("0123456789"), line.size())).starts_with(" |")) break;
    if (line.find_first_not_of('^') != std::string_view::npos) reason += cat(start == 0 ? "" : " ", line);
    start = end + 1;
  }
  if (reason.starts_with("NoExtension"))
    reason = "no token can continue it, as may happen with a multipleOf between narrow bounds";
  reason.resize(std::min(reason.size(), longest));
  throw Error(Code::invalid_argument,
              {.cause = cat("the answer cannot be held to this schema or grammar: ",
                            reason.substr(0, valid_utf8_length(reason))),
               .remedy = "correct or simplify that part; docs/structured-output.md says what is supported"});
}

}  // namespace

GrammarTokens::GrammarTokens(const Vocabulary& vocabulary, std::vector<Token> end_tokens, int64_t logits)
    : vocabulary_(vocabulary), end_tokens_(std::move(end_tokens)), logits_(logits) {
  std::erase_if(end_tokens_, [&](Token token) { return token >= logits; });
}

const ShimGrammars* GrammarTokens::index() const {
  const std::scoped_lock lock(indexing_);
  if (index_) return index_.get();
  if (end_tokens_.empty())
    throw Error(Code::unsupported,
                {.cause = "the model has no token that ends a text, so it could not end a grammar's",
                 .remedy = "set eos_token_id in its generation_config.json"});
  std::vector<std::string> spellings;
  for (Token token = 0; token < logits_; ++token) {
    const bool is_text = vocabulary_.has(token) && !vocabulary_.is_special(token) &&
                         std::ranges::count(end_tokens_, token) == 0 && vocabulary_.bytes(token) != "\xFF";
    spellings.push_back(is_text ? std::string(vocabulary_.bytes(token)) : cat("\xFF<[", token, "]>"));
  }
  std::vector<ShimText> views(spellings.size());
  std::ranges::transform(spellings, views.begin(), shim_text);
  const ShimTokens tokens{views.data(), views.size(), static_cast<uint32_t>(end_tokens_[0])};
  std::string error;
  index_.reset(shim_grammars_new(&tokens, shim_sink(error)), shim_grammars_free);
  if (!index_) fail_internal(cat("cannot index the vocabulary for grammars: ", error));
  return index_.get();
}

Grammar::Grammar(const GrammarTokens& tokens, std::string_view lark) : tokens_(tokens) {
  std::string error;
  matcher_.reset(shim_matcher_new(tokens.index(), shim_text(lark), shim_sink(error)), shim_matcher_free);
  if (!matcher_) fail_grammar(error);
  prepare();
}

void Grammar::prepare() {
  std::string error;
  if (mask_.empty() && !shim_matcher_mask(matcher_.get(), shim_sink(mask_), shim_sink(error)))
    fail_grammar(error);
}

void Grammar::restrict(std::span<float> logits) {
  prepare();
  if (allows(tokens_.end_tokens_[0]))
    for (const Token end : tokens_.end_tokens_) mask_[end / 32] |= 1U << (end % 32);
  for (Token token = 0; token < std::ssize(logits); ++token)
    if (!allows(token)) logits[token] = -std::numeric_limits<float>::infinity();
}

void Grammar::accept(Token token) {
  if (!allows(token)) fail_grammar("the model suppresses every token that it allows");
  if (std::ranges::count(tokens_.end_tokens_, token) > 0) return;
  mask_.clear();
  std::string error;
  if (!shim_matcher_accept(matcher_.get(), token, shim_sink(error))) fail_grammar(error);
}

}  // namespace sixfold
