#pragma once

#include "runtime/decoder.h"
#include "runtime/vision_model.h"

namespace sixfold {

struct Pictures {
  std::vector<PictureFile> files;  // In the order of their placeholders.
  int64_t max_tiles = 0;           // As for Tiling::plan.
};

// The pictures of a session's latest prompt. Each keeps its rows, and the negative tokens that stand for
// them, for as long as the prompts show it. So a later turn encodes nothing again, and its prefix still
// matches.
class PictureCache final : public GivenRows {
 public:
  // The model must outlive it. `spelling` is that of its token for a row.
  PictureCache(const VisionModel& model, std::string spelling)
      : model_(model), spelling_(std::move(spelling)) {}

  // Reads only their headers. They must last until encode() has run.
  void show(const Pictures& pictures);
  // Throws unless the text has a placeholder for each.
  void require_placeholders(std::string_view text) const;
  // Replaces the placeholders. If there are fewer, the oldest pictures are left out.
  std::string write_into(std::string_view text) const;
  // The tokens of such a text, with the negative ones in their places. Those pictures are then needed.
  std::vector<Token> claim_rows(std::span<const Token> tokens);
  // Those that are needed and new. Returns how many tiles that took.
  int64_t encode(const Observer& observer);

  std::span<const float> row(Token token) const override;
  bool see_both_ways() const override { return model_.settings().both_ways; }

 private:
  struct Entry {
    std::string key;
    const PictureFile* file = nullptr;
    TileLayout layout;
    Token first = 0;  // Its tokens fall from here.
    int64_t tokens = 0;
    bool is_needed = false;
    std::vector<float> rows;
  };
  size_t count_placeholders(std::string_view text) const;

  const VisionModel& model_;
  std::string spelling_;
  std::vector<std::shared_ptr<Entry>> shown_;
  Token next_ = -1;
};

}  // namespace sixfold
