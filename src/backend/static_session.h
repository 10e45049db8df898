#pragma once

#include <span>
#include <string>
#include <vector>

#include "backend/stage.h"
#include "backend/static_interface.h"

namespace sixfold {

// A session's state in fp16, laid out as the expanded graphs' ports take it. The caches have the size of the
// bucket in use, and move when it changes. Slots past the position hold zeros.
class StaticSession final : public Session {
 public:
  // Both must outlive it.
  StaticSession(std::span<const State> states, std::span<const StaticShape> shapes);

  // The ports that a session holds, in the order of addresses().
  static std::vector<std::string> port_names(std::span<const State> states);

  // Readies the state for a call of `rows` real rows in this shape.
  void prepare(const StaticShape& shape, int64_t rows);
  std::span<void* const> addresses() const { return addresses_; }

 private:
  struct Cache {
    int64_t heads = 0;
    int64_t width = 0;
    std::vector<Half> keys;
    std::vector<Half> values;
    std::vector<Half> new_keys;
    std::vector<Half> new_values;
  };
  struct Window {
    int64_t width = 0;
    std::span<Half> rows;  // In window_rows_.
    std::vector<Half> new_rows;
  };

  void keep(int64_t rows) override;
  std::span<std::byte> windows() override { return std::as_writable_bytes(std::span(window_rows_)); }
  int64_t next_bucket(int64_t filled) const;
  void move_to_bucket(int64_t slots);
  void clear_forgotten_slots();
  void append(Cache& cache, int64_t rows) const;

  std::span<const StaticShape> shapes_;
  std::vector<Cache> caches_;
  std::vector<Window> windows_;
  std::vector<Half> window_rows_;
  std::vector<void*> addresses_;
  int64_t slots_ = 0;
  int64_t filled_ = 0;  // Above the position after going back.
  StaticShape latest_shape_;
  int64_t latest_rows_ = 0;
};

}  // namespace sixfold
