#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backend/cache_store.h"
#include "backend/matrix_store.h"
#include "backend/port_buffers.h"
#include "backend/stage.h"
#include "backend/static_graph.h"
#include "backend/static_interface.h"

namespace sixfold {

// A session's state, laid out as the expanded graphs' ports take it, in memory that is allocated once. The
// caches have the size of the bucket in use, and are rearranged in place when it changes.
class StaticSession final : public Session {
 public:
  // The shapes and the host must outlive it. `ports` has at least those for new rows.
  StaticSession(std::span<const State> states, std::span<const StaticShape> shapes, const PortUses& ports,
                GraphHost& host);

  // The ports that a session holds, each state's before that for its new rows; and last, any memory.
  static std::vector<std::string> port_names(std::span<const State> states);

  // Readies the state for a call of `rows` real rows in this shape.
  void prepare(const StaticShape& shape, int64_t rows);
  // In the order of port_names(). They hold until the next commit, and are always the same set.
  std::span<void* const> addresses() const { return addresses_; }

  int64_t memory_floats() const override {
    return std::ssize(remembered_.bytes) / remembered_.encoding.element_bytes();
  }

  // A snapshot has the rings' rows after its windows, and then the matrices.
  bool needs_snapshots() override;
  void snapshot_into(Snapshot& reused) override;
  void restore(const Snapshot& snapshot) override;
  bool can_rewind_to(int64_t position) override;

 private:
  struct Window {
    Encoding encoding;
    int64_t row_bytes = 0;
    std::span<std::byte> rows;  // In window_rows_.
    std::span<std::byte> new_rows;
  };

  void add_caches(std::span<const State> caches, const PortUses& ports);
  void add_windows(std::span<const State> windows, const PortUses& ports);
  void add_matrices(std::span<const State> matrices, const PortUses& ports);
  void list_matrix_addresses();
  void add_memory(const State& memory, const PortUses& ports);
  void store_memory(std::span<const float> rows) override;
  void keep(int64_t rows) override;
  std::span<std::byte> windows() override { return window_rows_; }
  int64_t next_bucket(int64_t filled) const;
  void move_to_bucket(int64_t past);
  size_t bytes_after_windows(int64_t position) const;

  std::span<const StaticShape> shapes_;
  GraphHost& host_;
  uint64_t restarts_;
  std::vector<Buffers> memory_;
  std::vector<CacheStore> stores_;
  std::vector<Window> windows_;
  std::span<std::byte> window_rows_;
  std::vector<MatrixStore> matrices_;
  size_t first_matrix_address_ = 0;
  PortNumbers remembered_;
  uint64_t restarts_when_remembered_;
  std::vector<void*> addresses_;
  int64_t bucket_ = 0;
  StaticShape latest_shape_;
  int64_t latest_rows_ = 0;
};

}  // namespace sixfold
