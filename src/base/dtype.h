#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace sixfold {

enum class DType : uint8_t { f32, f16, bf16, i8, u8, i32 };

size_t size_of(DType type);
std::string_view name_of(DType type);
inline bool is_float(DType type) { return type == DType::f32 || type == DType::f16 || type == DType::bf16; }

// The bits of an IEEE 754 binary16 number.
using Half = uint16_t;
inline constexpr float half_max = 65504.0F;

float half_to_float(Half value);
Half float_to_half(float value);  // Rounds to nearest, ties to even; overflows to infinity.

// Whole arrays of equal length, with the processor's conversion instructions where it has them.
void half_to_float(std::span<const Half> in, std::span<float> out);
void float_to_half(std::span<const float> in, std::span<Half> out);

// Widens out.size() floats of the given type. `bytes` may have any alignment.
void to_float(DType type, const std::byte* bytes, std::span<float> out);

// Views aligned bytes as an array of T.
template <class T>
std::span<const T> view_as(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}
template <class T>
std::span<T> view_as_mutable(std::span<std::byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

using Dims = std::vector<int64_t>;
int64_t element_count(std::span<const int64_t> dims);

static_assert(std::endian::native == std::endian::little, "Sixfold's file formats are little-endian");

}  // namespace sixfold
