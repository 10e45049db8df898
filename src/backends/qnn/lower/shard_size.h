#pragma once

// What some consecutive layers will take, estimated before Qualcomm's compiler has seen them.

#include <cstdint>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "graph/expand.h"
#include "graph/state.h"

namespace sixfold::qnn {

// What a shard's graph depends on. Without state it is the same in every bucket, and with only rings in every
// bucket that they fit. The head is the same for every width that wants one row.
struct ShapeUse {
  bool state = false;
  bool tokens = false;
  bool wanted = false;
  int64_t most_slots = 0;  // Of any of its caches, in any bucket.

  static ShapeUse of(const Graph& shard);
  StaticShape simplest(const StaticShape& shape) const;
  std::vector<StaticShape> distinct(std::span<const StaticShape> shapes) const;
};

struct ShardSize {
  struct Attention {
    State cache;
    int64_t query_heads = 0;
    int64_t slot_bytes = 0;  // A key and a value.
  };

  static ShardSize of(const Graph& shard, const StageSource& source);
  ShardSize& operator+=(const ShardSize& next);

  // Each is for one context, which has a graph for each of these shapes.
  int64_t binary_bytes(std::span<const StaticShape> shapes) const;
  int64_t spill_fill_bytes(std::span<const StaticShape> shapes) const;
  int64_t compile_bytes(std::span<const StaticShape> shapes) const;

  int64_t port_bytes(const StaticShape& shape) const;  // The state, the new rows and the result.

  ShapeUse use;
  int64_t elements = 0;         // Of its matrices.
  int64_t wanted_elements = 0;  // Of those that see only the rows whose logits are wanted.
  int64_t weight_bytes = 0;
  int64_t unpacked_bytes = 0;  // QNN takes 4-bit weights one a byte, and copies them so.
  std::vector<Attention> attentions;
  int64_t encoder_heads = 0;  // And those that attend to a memory.
  int64_t recurrent_heads = 0;
  int64_t recurrent_bytes = 0;  // What a session holds for those.
  int64_t widest_row = 0;       // In elements, on the tokens axis.
  int64_t widest_wanted_row = 0;
};

}  // namespace sixfold::qnn
