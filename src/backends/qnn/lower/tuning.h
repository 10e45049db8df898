#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "graph/expand.h"

namespace sixfold::qnn {

// The choices that change a graph's speed and not its meaning. bench/npu_sweep.py tries the others against
// the cost model.
struct Tuning {
  AttentionForm one_row_attention = AttentionForm::query_head;
  AttentionForm tile_attention = AttentionForm::query_head;  // For graphs of one tile of rows.
  AttentionForm wide_attention = AttentionForm::query_head;
  int64_t tile_rows = 32;  // The matrix unit works in tiles of 32, so 32 rows cost little more than one.
  int64_t wide_rows = 512;
  int64_t encoder_rows = 512;                           // Of a graph that takes several short sequences.
  Blocking text_blocking{.queries = 128, .rows = 128};  // Wide models have no stripes, as they would spill.
  Blocking tower_blocking{.queries = 128, .columns = 768};
  Blocking audio_blocking{.queries = 128, .rows = 128};
  int64_t widest_linear = 4096;  // A matrix of 8 or 16 bits with more outputs is cut into pieces.
  int64_t widest_tower_linear = 64;
  uint32_t vtcm_mb = 8;  // The most on-chip memory to use. 0 for all that the chip has.
  uint32_t optimisation_level = 3;
  // One of the compiler's presets, which Qualcomm calls P points; 0 for none. Some, such as 19, lower the
  // estimate of even a plain copy, so a gain counts only if modelled_gb_s stays the same.
  uint32_t p_point = 0;
  // What further copies of 4-bit weights may take. The narrow graphs are faster with copies of their own.
  int64_t extra_copies_mb = 400;
  int64_t domain_mb = 0;  // What one context may take on the NPU. 0 for what is known of the chip.
  std::vector<std::pair<uint32_t, uint32_t>> graph_options;  // Further options of HTP: a kind and a value.

  // The best found, which is the same on v73 and v81, but for the fields that the environment variable sets,
  // as a JSON object.
  static Tuning choose(bool integer_activations);
};

inline constexpr const char* tuning_variable = "SIXFOLD_QNN_TUNING";

}  // namespace sixfold::qnn
