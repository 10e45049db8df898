#include "backend/static_session.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "graph/ports.h"

namespace sixfold {
namespace {

std::vector<State> of_kind(std::span<const State> states, State::Kind kind) {
  std::vector<State> chosen;
  std::ranges::copy_if(states, std::back_inserter(chosen),
                       [&](const State& state) { return state.kind == kind; });
  return chosen;
}

}  // namespace

StaticSession::StaticSession(std::span<const State> states, std::span<const StaticShape> shapes,
                             const PortUses& ports, GraphHost& host)
    : shapes_(shapes), host_(host), restarts_(host.restarts()), restarts_when_remembered_(restarts_) {
  // An NPU maps a block whole for any shard that uses part of it, so each shard's caches get their own.
  const std::vector<State> caches = of_kind(states, State::Kind::cache);
  const auto shard_of = [&](const State& cache) { return ports.at(cat(cache.name, port::new_keys)).shard; };
  for (auto first = caches.begin(), end = first; first != caches.end(); first = end) {
    while (end != caches.end() && shard_of(*end) == shard_of(*first)) ++end;
    add_caches({first, end}, ports);
  }
  add_windows(of_kind(states, State::Kind::window), ports);
  add_matrices(of_kind(states, State::Kind::matrix), ports);
  for (const State& memory : of_kind(states, State::Kind::memory)) add_memory(memory, ports);
}

void StaticSession::add_caches(std::span<const State> caches, const PortUses& ports) {
  const int64_t largest_bucket = std::ranges::max(shapes_, {}, &StaticShape::past).past;
  const size_t first = stores_.size();
  std::vector<int64_t> sizes;
  for (const State& cache : caches)
    for (const auto ending : {port::new_keys, port::new_values}) {
      const PortUse& new_rows = ports.at(cat(cache.name, ending));
      const CacheStore& store = stores_.emplace_back(cache, ending == port::new_keys,
                                                     new_rows.encoding.value_or(Encoding{}), largest_bucket);
      sizes.insert(sizes.end(), {store.most_bytes(), new_rows.bytes});
    }
  auto piece = memory_.emplace_back(host_.allocate(sizes)).pieces.begin();
  for (CacheStore& store : std::span(stores_).subspan(first)) {
    const std::span<std::byte> slots = *piece++, new_rows = *piece++;
    store.place(slots, new_rows);
    addresses_.insert(addresses_.end(), {slots.data(), new_rows.data()});
  }
}

void StaticSession::add_windows(std::span<const State> windows, const PortUses& ports) {
  if (windows.empty()) return;
  std::vector<int64_t> sizes(2 * windows.size());  // All the windows first, so that they lie together.
  for (size_t i = 0; i < windows.size(); ++i) {
    const PortUse& new_rows = ports.at(cat(windows[i].name, port::new_rows));
    const Encoding encoding = new_rows.encoding.value_or(Encoding{});
    windows_.push_back({encoding, windows[i].width * encoding.element_bytes()});
    sizes[i] = windows[i].rows * windows_[i].row_bytes;
    sizes[windows.size() + i] = new_rows.bytes;
  }
  const auto& pieces = memory_.emplace_back(host_.allocate(sizes)).pieces;
  for (size_t i = 0; i < windows.size(); ++i) {
    windows_[i].rows = pieces[i];
    windows_[i].new_rows = pieces[windows.size() + i];
    addresses_.insert(addresses_.end(), {windows_[i].rows.data(), windows_[i].new_rows.data()});
  }
  window_rows_ = {pieces[0].data(), pieces[windows.size()].data()};
}

void StaticSession::add_matrices(std::span<const State> matrices, const PortUses& ports) {
  if (matrices.empty()) return;
  std::vector<int64_t> sizes;
  for (const State& state : matrices)
    for (const auto ending : MatrixStore::ports) sizes.push_back(ports.at(cat(state.name, ending)).bytes);
  std::span<const std::span<std::byte>> pieces = memory_.emplace_back(host_.allocate(sizes)).pieces;
  for (const State& state : matrices) {
    matrices_.emplace_back(state, pieces.first(MatrixStore::ports.size()));
    pieces = pieces.subspan(MatrixStore::ports.size());
  }
  first_matrix_address_ = addresses_.size();
  addresses_.resize(addresses_.size() + sizes.size());
  list_matrix_addresses();
}

void StaticSession::list_matrix_addresses() {
  auto next = std::span(addresses_).subspan(first_matrix_address_).begin();
  for (const MatrixStore& store : matrices_) next = std::ranges::copy(store.addresses(), next).out;
}

void StaticSession::add_memory(const State& memory, const PortUses& ports) {
  const PortUse& use = ports.at(memory.name);
  remembered_ = {use.encoding.value_or(Encoding{}),
                 memory_.emplace_back(host_.allocate({&use.bytes, 1})).pieces[0]};
  addresses_.push_back(remembered_.bytes.data());
}

void StaticSession::store_memory(std::span<const float> rows) {
  remembered_.write(0, rows);
  restarts_when_remembered_ = host_.restarts();
}

std::vector<std::string> StaticSession::port_names(std::span<const State> states) {
  std::vector<std::string> names;
  for (const State& state : states)
    if (state.kind == State::Kind::cache)
      for (const auto ending : {port::keys, port::new_keys, port::values, port::new_values})
        names.push_back(cat(state.name, ending));
  for (const State& state : states)
    if (state.kind == State::Kind::window)
      for (const auto ending : {port::window, port::new_rows}) names.push_back(cat(state.name, ending));
  for (const State& state : states)
    if (state.kind == State::Kind::matrix)
      for (const auto ending : MatrixStore::ports) names.push_back(cat(state.name, ending));
  for (const State& memory : of_kind(states, State::Kind::memory)) names.push_back(memory.name);
  return names;
}

void StaticSession::prepare(const StaticShape& shape, int64_t rows) {
  if (memory_floats() > 0 && restarts_when_remembered_ != host_.restarts())
    throw DeviceRestarted({.cause = "the NPU restarted, and the session's memory was lost",
                           .remedy = "start the session again"});
  // A restart may have left anything in the memory. The session is then at its start.
  if (std::exchange(restarts_, host_.restarts()) != host_.restarts()) {
    for (CacheStore& store : stores_) store.abandon();
    bucket_ = 0;
  }
  for (CacheStore& store : stores_) store.forget_from(position());
  if (position() == 0) {
    for (const Window& window : windows_) window.encoding.fill(window.rows, 0);
    for (MatrixStore& store : matrices_) store.clear();
  }
  if (shape.past > 0 && shape.past != bucket_) move_to_bucket(shape.past);
  latest_shape_ = shape;
  latest_rows_ = rows;
}

void StaticSession::move_to_bucket(int64_t past) {
  for (CacheStore& store : stores_) store.move_to_bucket(past);
  bucket_ = past;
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
  if (end > bucket_) move_to_bucket(next_bucket(end));
  for (CacheStore& store : stores_) store.append(rows, latest_shape_.rows);
  for (const Window& window : windows_) {
    const size_t incoming = latest_shape_.all_wanted ? rows * window.row_bytes : window.rows.size();
    slide_window(window.rows, window.new_rows.first(incoming));
  }
  for (MatrixStore& store : matrices_) store.keep(latest_shape_, rows);
  list_matrix_addresses();
}

size_t StaticSession::bytes_after_windows(int64_t position) const {
  size_t bytes = 0;
  for (const CacheStore& store : stores_) bytes += store.saved_bytes(position);
  for (const MatrixStore& store : matrices_) bytes += store.saved_bytes();
  return bytes;
}

bool StaticSession::needs_snapshots() {
  return Session::needs_snapshots() || !matrices_.empty() ||
         std::ranges::any_of(stores_, &CacheStore::can_wrap);
}

void StaticSession::snapshot_into(Snapshot& reused) {
  Session::snapshot_into(reused);
  reused.windows.reserve(reused.windows.size() + bytes_after_windows(position()));
  for (const CacheStore& store : stores_) store.save(position(), reused.windows);
  for (const MatrixStore& store : matrices_) store.save(reused.windows);
}

void StaticSession::restore(const Snapshot& snapshot) {
  const size_t rest = bytes_after_windows(snapshot.position);
  if (rest == 0) return Session::restore(snapshot);
  ensure(snapshot.windows.size() >= rest, "a snapshot can only take its own session back");
  std::span<const std::byte> saved = std::span(snapshot.windows).last(rest);
  Session::restore({snapshot.position, {snapshot.windows.data(), saved.data()}});
  for (CacheStore& store : stores_) {
    store.restore(position(), saved);
    saved = saved.subspan(store.saved_bytes(position()));
  }
  for (MatrixStore& store : matrices_) {
    store.restore(saved);
    saved = saved.subspan(store.saved_bytes());
  }
}

bool StaticSession::can_rewind_to(int64_t position) {
  if (!matrices_.empty() && position != 0 && position != this->position()) return false;
  const auto serves = [&](const CacheStore& store) { return store.serves(position); };
  return Session::can_rewind_to(position) && std::ranges::all_of(stores_, serves);
}

}  // namespace sixfold
