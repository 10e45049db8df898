#include "backend/cache_store.h"

#include <cstring>

#include "graph/ports.h"
#include "graph/ring.h"

namespace sixfold {
namespace {

// Writes [rows, width] as `width` lines that lie `stride` elements apart.
template <class Element>
void transpose(std::span<const std::byte> from, int64_t rows, int64_t width, std::span<std::byte> to,
               int64_t stride) {
  const Element* source = view_as<Element>(from).data();
  Element* lines = view_as_mutable<Element>(to).data();
  for (int64_t channel = 0; channel < width; ++channel)
    for (int64_t row = 0; row < rows; ++row) lines[channel * stride + row] = source[row * width + channel];
}

}  // namespace

CacheStore::CacheStore(State cache, bool holds_keys, Encoding encoding, int64_t largest_bucket)
    : cache_(std::move(cache)),
      is_transposed_(holds_keys && port::transposes_keys(encoding, cache_.width)),
      encoding_(encoding),
      largest_bucket_(largest_bucket) {}

int64_t CacheStore::most_bytes() const {
  return lines() * cache_slots(cache_, largest_bucket_) * slot_bytes();
}

void CacheStore::place(std::span<std::byte> slots, std::span<const std::byte> new_rows) {
  bytes_ = slots;
  new_rows_ = new_rows;
}

int64_t CacheStore::first_seen(int64_t position) const {
  return cache_.rows == 0 ? 0 : std::max<int64_t>(position - cache_.rows + 1, 0);
}

template <class Use>
void CacheStore::for_each_piece(int64_t first, int64_t end, const Use& use) const {
  if (first >= end) return;
  for (int64_t line = 0; line < lines(); ++line)
    for_each_run(first, end, slots_, [&](int64_t /*position*/, int64_t slot, int64_t count) {
      use(bytes_.subspan((line * slots_ + slot) * slot_bytes(), count * slot_bytes()));
    });
}

// A ring wraps only at its full size, so here each position lies in the slot of its own number.
void CacheStore::move_to_bucket(int64_t past) {
  const int64_t slots = cache_slots(cache_, past);
  if (slots == slots_) return;
  const int64_t old_length = slots_ * slot_bytes(), length = slots * slot_bytes(), kept = end_ * slot_bytes();
  for (int64_t done = 0; done < lines(); ++done) {
    const int64_t line = slots > slots_ ? lines() - 1 - done : done;  // So that none is overwritten first.
    std::memmove(&bytes_[line * length], &bytes_[line * old_length], kept);
    encoding_.fill(bytes_.subspan(line * length + kept, length - kept), 0);
  }
  slots_ = slots;
}

void CacheStore::append(int64_t rows, int64_t graph_rows) {
  const int64_t start = end_, row_bytes = cache_.width * encoding_.element_bytes();
  end_ += rows;
  oldest_ = std::max(oldest_, end_ - slots_);
  for_each_run(std::max(start, oldest_), end_, slots_, [&](int64_t position, int64_t slot, int64_t count) {
    for (int64_t head = 0; head < cache_.heads; ++head) {
      const auto from =
          new_rows_.subspan((head * graph_rows + position - start) * row_bytes, count * row_bytes);
      const auto to = bytes_.subspan(head * slots_ * row_bytes + slot * slot_bytes());
      if (!is_transposed_) {
        std::memcpy(to.data(), from.data(), from.size());
      } else if (encoding_.element_bytes() == 1) {
        transpose<uint8_t>(from, count, cache_.width, to, slots_);
      } else {
        transpose<uint16_t>(from, count, cache_.width, to, slots_);
      }
    }
  });
}

void CacheStore::forget_from(int64_t position) {
  for_each_piece(std::max(position, oldest_), end_,
                 [&](std::span<std::byte> piece) { encoding_.fill(piece, 0); });
  oldest_ = std::min(oldest_, position);
  end_ = position;
}

bool CacheStore::serves(int64_t position) const {
  return first_seen(position) >= std::min(oldest_, position);
}

bool CacheStore::can_wrap() const { return cache_slots(cache_, largest_bucket_) < largest_bucket_; }

size_t CacheStore::saved_bytes(int64_t position) const {
  return can_wrap() ? lines() * (position - first_seen(position)) * slot_bytes() : 0;
}

void CacheStore::save(int64_t position, std::vector<std::byte>& saved) const {
  if (saved_bytes(position) == 0) return;
  for_each_piece(first_seen(position), position,
                 [&](std::span<std::byte> piece) { saved.insert(saved.end(), piece.begin(), piece.end()); });
}

void CacheStore::restore(int64_t position, std::span<const std::byte> saved) {
  if (serves(position)) return;
  forget_from(0);
  oldest_ = first_seen(position);
  end_ = position;
  for_each_piece(oldest_, end_, [&](std::span<std::byte> piece) {
    std::ranges::copy(saved.first(piece.size()), piece.begin());
    saved = saved.subspan(piece.size());
  });
}

}  // namespace sixfold
