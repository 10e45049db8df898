#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/state.h"
#include "quant/encoding.h"

namespace sixfold {

// The keys or the values of one cache, laid out as its port takes them (graph/ports.h, graph/ring.h). It
// holds consecutive positions, and every other slot holds the value zero: a mask could not hide a huge key.
class CacheStore {
 public:
  CacheStore(State cache, bool holds_keys, Encoding encoding, int64_t largest_bucket);

  int64_t most_bytes() const;
  void place(std::span<std::byte> slots, std::span<const std::byte> new_rows);

  // Rearranges it in place. The bucket must reach past every position that it holds.
  void move_to_bucket(int64_t past);
  // Takes the first `rows` new rows of a graph that has `graph_rows`.
  void append(int64_t rows, int64_t graph_rows);
  void forget_from(int64_t position);
  // For memory that may hold anything. The next bucket clears it.
  void abandon() { slots_ = oldest_ = end_ = 0; }

  bool can_wrap() const;
  // Whether it still has all that a row at this position sees.
  bool serves(int64_t position) const;
  // Adds what would serve `position` again, which is nothing unless a ring could overwrite it.
  void save(int64_t position, std::vector<std::byte>& saved) const;
  size_t saved_bytes(int64_t position) const;
  void restore(int64_t position, std::span<const std::byte> saved);

 private:
  // It is this many lines, each with this many bytes for a slot.
  int64_t lines() const { return is_transposed_ ? cache_.heads * cache_.width : cache_.heads; }
  int64_t slot_bytes() const { return (is_transposed_ ? 1 : cache_.width) * encoding_.element_bytes(); }
  int64_t first_seen(int64_t position) const;
  // Gives `use` the bytes of these positions, line after line.
  template <class Use>
  void for_each_piece(int64_t first, int64_t end, const Use& use) const;

  State cache_;
  bool is_transposed_;  // [heads, width, slots], not [heads, slots, width].
  Encoding encoding_;
  int64_t largest_bucket_;
  std::span<std::byte> bytes_;
  std::span<const std::byte> new_rows_;
  int64_t slots_ = 0;
  int64_t oldest_ = 0;
  int64_t end_ = 0;
};

// Calls use(position, slot, count) for each run of neighbouring slots that some positions have in a ring.
template <class Use>
void for_each_run(int64_t first, int64_t end, int64_t slots, const Use& use) {
  for (int64_t count = 0; first < end; first += count) {
    const int64_t slot = first % slots;
    count = std::min(end - first, slots - slot);
    use(first, slot, count);
  }
}

}  // namespace sixfold
