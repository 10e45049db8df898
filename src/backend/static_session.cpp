#include "backend/static_session.h"

#include <algorithm>
#include <tuple>

namespace sixfold {
namespace {

// Gives each of `lines` equal lines a new length, keeping the first `kept` elements of each.
void restride(std::vector<Half>& data, int64_t lines, int64_t length, int64_t kept) {
  std::vector<Half> moved(lines * length);
  const int64_t old_length = std::ssize(data) / lines;
  for (int64_t line = 0; line < lines; ++line)
    std::copy_n(data.begin() + line * old_length, kept, moved.begin() + line * length);
  data = std::move(moved);
}

void clear_part_of_lines(std::vector<Half>& data, int64_t lines, int64_t start, int64_t end) {
  const int64_t length = std::ssize(data) / lines;
  for (int64_t line = 0; line < lines; ++line)
    std::fill_n(data.begin() + line * length + start, end - start, Half{0});
}

}  // namespace

StaticSession::StaticSession(std::span<const State> states, std::span<const StaticShape> shapes)
    : shapes_(shapes) {
  int64_t widest = 0, widest_all_wanted = 0, window_size = 0;
  for (const StaticShape& shape : shapes) {
    widest = std::max(widest, shape.rows);
    widest_all_wanted = std::max(widest_all_wanted, shape.wanted());
  }
  for (const State& state : states) window_size += state.rows * state.width;
  window_rows_.resize(window_size);
  std::span<Half> unused = window_rows_;
  for (const State& state : states) {
    if (state.kind == State::Kind::cache) {
      const std::vector<Half> new_rows(state.heads * widest * state.width);
      caches_.push_back(
          {.heads = state.heads, .width = state.width, .new_keys = new_rows, .new_values = new_rows});
    } else {
      windows_.push_back({state.width, unused.first(state.rows * state.width),
                          std::vector<Half>(std::max(widest_all_wanted, state.rows) * state.width)});
      unused = unused.subspan(state.rows * state.width);
    }
  }
  move_to_bucket(0);
}

std::vector<std::string> StaticSession::port_names(std::span<const State> states) {
  std::vector<std::string> names;
  for (const State& state : states)
    if (state.kind == State::Kind::cache)
      for (const auto ending : {port::keys, port::values, port::new_keys, port::new_values})
        names.push_back(cat(state.name, ending));
  for (const State& state : states)
    if (state.kind == State::Kind::window)
      for (const auto ending : {port::window, port::new_rows}) names.push_back(cat(state.name, ending));
  return names;
}

void StaticSession::prepare(const StaticShape& shape, int64_t rows) {
  clear_forgotten_slots();
  if (shape.past > 0 && shape.past != slots_) move_to_bucket(shape.past);
  latest_shape_ = shape;
  latest_rows_ = rows;
}

// The mask hides these slots, but it could not hide an infinity left in one.
void StaticSession::clear_forgotten_slots() {
  if (filled_ == position()) return;
  for (Cache& cache : caches_) {
    clear_part_of_lines(cache.keys, cache.heads * cache.width, position(), filled_);
    clear_part_of_lines(cache.values, cache.heads, position() * cache.width, filled_ * cache.width);
  }
  filled_ = position();
}

void StaticSession::move_to_bucket(int64_t slots) {
  slots_ = slots;
  addresses_.clear();
  for (Cache& cache : caches_) {
    restride(cache.keys, cache.heads * cache.width, slots, filled_);
    restride(cache.values, cache.heads, slots * cache.width, filled_ * cache.width);
    addresses_.insert(addresses_.end(), {cache.keys.data(), cache.values.data(), cache.new_keys.data(),
                                         cache.new_values.data()});
  }
  for (Window& window : windows_)
    addresses_.insert(addresses_.end(), {window.rows.data(), window.new_rows.data()});
}

// Where another call as wide as the latest would run, so that a long prompt moves the cache seldom.
int64_t StaticSession::next_bucket(int64_t filled) const {
  const auto rank = [&](const StaticShape& shape) {
    return std::tuple(shape.past < filled, shape.rows != latest_shape_.rows, shape.past);
  };
  const int64_t slots = std::ranges::min(shapes_, {}, rank).past;
  ensure(slots >= filled, "no bucket holds the whole context");
  return slots;
}

void StaticSession::keep(int64_t rows) {
  ensure(rows == latest_rows_ || latest_shape_.all_wanted,
         "only a step that wanted all its rows can be kept in part");
  const int64_t end = position() + rows;
  if (end > slots_) move_to_bucket(next_bucket(end));
  for (Cache& cache : caches_) append(cache, rows);
  for (const Window& window : windows_) {
    const size_t incoming = latest_shape_.all_wanted ? rows * window.width : window.rows.size();
    slide_window(std::as_writable_bytes(window.rows),
                 std::as_bytes(std::span(window.new_rows).first(incoming)));
  }
  filled_ = end;
}

void StaticSession::append(Cache& cache, int64_t rows) const {
  const int64_t width = cache.width;
  for (int64_t head = 0; head < cache.heads; ++head) {
    const int64_t source = head * latest_shape_.rows * width;
    std::copy_n(&cache.new_values[source], rows * width, &cache.values[(head * slots_ + position()) * width]);
    for (int64_t channel = 0; channel < width; ++channel) {
      Half* line = &cache.keys[(head * width + channel) * slots_ + position()];
      for (int64_t row = 0; row < rows; ++row) line[row] = cache.new_keys[source + row * width + channel];
    }
  }
}

}  // namespace sixfold
