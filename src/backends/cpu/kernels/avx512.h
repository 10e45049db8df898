#pragma once

// What the files of the AVX-512 variants share.

#include "backends/cpu/kernels/avx2.h"

// In these versions the width is a feature apart.
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ <= 21
#define AVX512 gnu::target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,evex512")
#else
#define AVX512 gnu::target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#endif

namespace sixfold::cpu {

// With two panels, 24 sums, 2 weights, an input and a product take 28 of the 32 registers.
inline constexpr int64_t wide_rows = 12;
inline constexpr int64_t wide_panels = 2;
// GCC 12 warns of its own headers for the unmasked conversions.
inline constexpr __mmask16 all_lanes = 0xFFFF;

// Calls action.operator()<rows, panels>(first_row) for tiles of about one size.
template <class Action>
void for_each_wide_tile(int64_t rows, int64_t panels, const Action& action) {
  for_each_tile<wide_rows>(rows, [&]<int64_t count>(int64_t first) {
    with_constant<wide_panels>(panels,
                               [&]<int64_t width>() { action.template operator()<count, width>(first); });
  });
}

template <bool vnni>
void use_avx512_integer_linears(Kernels& kernels);

}  // namespace sixfold::cpu
