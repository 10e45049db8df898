#pragma once

// What the families that transcribe speech share.

#include "media/mel.h"
#include "nn/blocks.h"

namespace sixfold {

// What a family says about its audio encoder, besides the graph that it builds. The graph takes `frames`, a
// few consecutive ones to a row, and the rows' `positions`.
struct AudioParts {
  Value rows;  // [wanted, hidden]: the decoder's memory.
  Scope positions;
  MelSettings mel;
};

// The files that describe a model's hearing.
struct AudioSettings {
  JsonField config;
  JsonField features;  // The feature extractor's.
};

// Those of a window of so many frames, each of so many bins. Throws if the extractor's settings disagree.
MelSettings read_mel_settings(const JsonField& features, int64_t frames, int64_t bins);

// A convolution over time as a linear, for rows that hold its taps' inputs one after another. It may be
// applied more than once.
class Convolution {
 public:
  Convolution(const Scope& scope, int64_t inputs, int64_t outputs, int64_t taps);
  Value operator()(Value taps) const;

 private:
  Value matrix_;
  Value bias_;
};

// Attention to an encoder's states, by q_proj, k_proj and v_proj. Returns [tokens, hidden].
//
// No keys or values are made. With states E, a head's scores are (q K) E^T and its result is (shares E) V^T,
// as in DeepSeek-V2's latent attention. So a token reads E, rather than two matrices of that size in each
// layer.
Value attend_to_memory(const Scope& scope, Value x, int64_t heads, int64_t memory_rows);

}  // namespace sixfold
