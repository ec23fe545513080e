#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

/// Marks a function that both the CPU and the GPU run.
#ifdef __CUDACC__
#define MATCHSTICK_HD __host__ __device__ __forceinline__
#else
#define MATCHSTICK_HD __attribute__((always_inline)) inline
#endif

namespace matchstick {

/// The type of sizes, indices and strides.
using Index = std::int64_t;

/// The type of a view's elements.
enum class Scalar : std::uint8_t { float32, float64, int32, bfloat16 };

/// Holds the upper 16 bits of a float. It is only for storage: arithmetic on it is done in float.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to the nearest value, and a tie to the even one.
  MATCHSTICK_HD explicit BFloat16(float value) {
    std::uint32_t word = 0;
    std::memcpy(&word, &value, sizeof word);
    const std::uint32_t rounded = (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
    bits_ = static_cast<std::uint16_t>(value != value ? 0x7fffU : rounded);
  }
  MATCHSTICK_HD operator float() const {
    const std::uint32_t word = std::uint32_t{bits_} << 16;
    float value = 0;
    std::memcpy(&value, &word, sizeof value);
    return value;
  }

 private:
  std::uint16_t bits_;
};

/// A C++ type that a view can hold.
template <class T>
concept Element = std::is_same_v<T, float> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::int32_t> || std::is_same_v<T, BFloat16>;

template <Element T>
inline constexpr Scalar scalar_of = std::is_same_v<T, float>          ? Scalar::float32
                                    : std::is_same_v<T, double>       ? Scalar::float64
                                    : std::is_same_v<T, std::int32_t> ? Scalar::int32
                                                                      : Scalar::bfloat16;

/// Returns the bytes in one element.
constexpr Index size_of(Scalar scalar) {
  return scalar == Scalar::float64 ? 8 : scalar == Scalar::bfloat16 ? 2 : 4;
}

/// Returns "float32", "float64", "int32" or "bfloat16".
std::string_view name_of(Scalar scalar);

namespace detail {

/// The type that formulas compute in, for elements stored as `T`.
template <class T>
using Arithmetic = std::conditional_t<std::is_same_v<T, BFloat16>, float, T>;

}  // namespace detail
}  // namespace matchstick
