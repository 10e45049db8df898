#include "runtime/picture_cache.h"

#include <algorithm>
#include <limits>

#include "base/hash.h"

namespace sixfold {

void PictureCache::show(const Pictures& pictures) {
  std::vector<std::shared_ptr<Entry>> known = shown_, shown;
  for (const PictureFile& file : pictures.files) {
    const TileLayout layout = model_.settings().tiling.plan(file.measure(), pictures.max_tiles);
    const std::string key = cat(sha256_of_text(file.bytes), " ", pictures.max_tiles);
    auto entry = std::ranges::find(known, key, [](const auto& one) { return one->key; });
    if (entry == known.end()) {
      const int64_t tokens = model_.settings().tokens_of(layout);
      if (next_ - tokens < std::numeric_limits<Token>::min()) next_ = -1;  // Those are long forgotten.
      entry = known.insert(known.end(), std::make_shared<Entry>(Entry{
                                            .key = key, .layout = layout, .first = next_, .tokens = tokens}));
      next_ = static_cast<Token>(next_ - tokens);
    }
    (*entry)->file = &file;
    (*entry)->is_needed = false;
    shown.push_back(*entry);
  }
  shown_ = std::move(shown);
}

size_t PictureCache::count_placeholders(std::string_view text) const {
  const std::string& placeholder = model_.settings().markers.placeholder;
  size_t count = 0;
  for (size_t at = 0; (at = text.find(placeholder, at)) != std::string_view::npos; at += placeholder.size())
    ++count;
  return count;
}

void PictureCache::require_placeholders(std::string_view text) const {
  const size_t count = count_placeholders(text);
  if (count == shown_.size()) return;
  const std::string& placeholder = model_.settings().markers.placeholder;
  throw Error(
      Code::bad_input,
      {.cause = cat("the prompt has ", quote(placeholder), " ", count, count == 1 ? " time" : " times",
                    ", for ", shown_.size(), shown_.size() == 1 ? " picture" : " pictures"),
       .remedy =
           count > shown_.size()
               ? "that word stands for a picture, so take it out of the text"
               : "write it once for each picture in a raw prompt; in a chat, use a template that does"});
}

std::string PictureCache::write_into(std::string_view text) const {
  const std::string& placeholder = model_.settings().markers.placeholder;
  std::string written;
  for (const auto& entry : std::span(shown_).last(std::min(count_placeholders(text), shown_.size()))) {
    const size_t at = text.find(placeholder);
    written += cat(text.substr(0, at), model_.settings().text_for(entry->layout, spelling_));
    text.remove_prefix(at + placeholder.size());
  }
  return cat(written, text);
}

std::vector<Token> PictureCache::claim_rows(std::span<const Token> tokens) {
  const Token stand_in = model_.settings().token;
  std::vector<Token> rows;
  auto first = shown_.end();
  int64_t unclaimed = std::ranges::count(tokens, stand_in);
  while (unclaimed > 0 && first != shown_.begin()) unclaimed -= (*--first)->tokens;
  if (unclaimed != 0)
    throw Error(Code::bad_input,
                {.cause = cat("the prompt has ", quote(spelling_), " outside its pictures"),
                 .remedy = "that word stands for a piece of a picture, so take it out of the text"});
  for (const auto& entry : std::span(first, shown_.end())) {
    entry->is_needed = true;
    for (Token index = 0; index < entry->tokens; ++index) rows.push_back(entry->first - index);
  }
  std::vector<Token> claimed(tokens.begin(), tokens.end());
  auto next = rows.begin();
  for (Token& token : claimed)
    if (token == stand_in) token = *next++;
  return claimed;
}

int64_t PictureCache::encode(const Observer& observer) {
  std::vector<Entry*> waiting;
  Progress progress{.activity = "Encoding the tiles of pictures"};
  for (const auto& entry : shown_) {
    if (!entry->is_needed || !entry->rows.empty() || std::ranges::count(waiting, entry.get()) > 0) continue;
    waiting.push_back(entry.get());
    progress.total += entry->layout.tiles();
  }
  for (Entry* entry : waiting) {
    entry->rows = model_.encode(*entry->file, entry->layout, [&](size_t done) {
      observer.progress({progress.activity, progress.done + done, progress.total});
    });
    progress.done += entry->layout.tiles();
  }
  return static_cast<int64_t>(progress.total);
}

std::span<const float> PictureCache::row(Token token) const {
  const int64_t width = model_.encoder().width();
  for (const auto& entry : shown_)
    if (const int64_t index = int64_t{entry->first} - token;
        index >= 0 && index * width < std::ssize(entry->rows))
      return std::span(entry->rows).subspan(index * width, width);
  fail_internal("a picture's rows are gone");
}

}  // namespace sixfold
