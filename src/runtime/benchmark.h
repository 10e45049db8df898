#pragma once

#include <cstdint>

#include "runtime/decoder.h"

namespace sixfold {

// The two tests of llama-bench. A count of 0 leaves its test out.
struct BenchmarkOptions {
  int64_t prompt_tokens = 512;     // -p: one prefill, with logits for its last token.
  int64_t generated_tokens = 128;  // -n: one call for each, with full logits and no sampling.
  int64_t depth = 0;               // Tokens already in the cache when either test starts.
  int64_t repeats = 5;
  bool warm_up = true;

  int64_t context_needed() const;
};

struct Measurement {
  double mean = 0;
  double deviation = 0;  // The sample standard deviation over the repeats.
};

struct BenchmarkResult {
  Measurement prefill_tok_s;
  Measurement decode_tok_s;
  Measurement ttft_ms;               // The prefill, and picking the likeliest token.
  uint64_t peak_resident_bytes = 0;  // Of this process, since it started.
};

// Runs random tokens. Throws Code::context_full if a test does not fit the context.
BenchmarkResult run_benchmark(Decoder& decoder, const BenchmarkOptions& options, const Observer& observer);

}  // namespace sixfold
