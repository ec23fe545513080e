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
enum class Scalar : std::uint8_t { float32, float64, int32, bfloat16, float16 };

namespace detail {

template <class To, class From>
MATCHSTICK_HD To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace detail

/// Holds the upper 16 bits of a float. It is only for storage: arithmetic on it is done in float.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to the nearest value, and a tie to the even one.
  MATCHSTICK_HD explicit BFloat16(float value) {
    const auto word = detail::same_bits<std::uint32_t>(value);
    const std::uint32_t rounded = (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
    bits_ = static_cast<std::uint16_t>(value != value ? 0x7fffU : rounded);
  }
  MATCHSTICK_HD operator float() const {
    return detail::same_bits<float>(std::uint32_t{bits_} << 16);
  }

 private:
  std::uint16_t bits_;
};

/// Holds an IEEE half-precision number, of at most 65,504. It too is only for storage.
class Float16 {
 public:
  Float16() = default;
  /// Rounds to the nearest value, and a tie to the even one. A larger value becomes infinite.
  MATCHSTICK_HD explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits_) : "f"(value));
#else
    const auto word = detail::same_bits<std::uint32_t>(value);
    const std::uint32_t size = word & 0x7fffffffU;
    const std::uint32_t normal = (size - exponent_gap + 0xfffU + ((size >> 13) & 1U)) >> 13;
    // The last bit of a float near 0.5 is worth 2^-24, as that of a subnormal float16 is.
    const std::uint32_t subnormal =
        detail::same_bits<std::uint32_t>(detail::same_bits<float>(size) + 0.5F) & 0x7ffU;
    const std::uint32_t rounded = size < 0x38800000U ? subnormal : normal;
    const std::uint32_t not_finite = value != value ? 0x7fffU : 0x7c00U;
    bits_ = static_cast<std::uint16_t>(((word >> 16) & 0x8000U) |
                                       (size < 0x47800000U ? rounded : not_finite));
#endif
  }
  MATCHSTICK_HD operator float() const {
    float value = 0;
#ifdef __CUDA_ARCH__
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits_));
    return value;
#else
    const std::uint32_t size = bits_ & 0x7fffU;
    value = detail::same_bits<float>((size << 13) + (size < 0x7c00U ? 1 : 2) * exponent_gap);
    if (size < 0x400U) value = static_cast<float>(static_cast<int>(size)) * 0x1p-24F;
    return bits_ == size ? value : -value;
#endif
  }

 private:
  /// The difference between the two types' exponent biases, in its place in a float.
  static constexpr std::uint32_t exponent_gap = (127U - 15U) << 23;

  std::uint16_t bits_;
};

/// A C++ type that a view can hold.
template <class T>
concept Element =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, std::int32_t> ||
    std::is_same_v<T, BFloat16> || std::is_same_v<T, Float16>;

template <Element T>
inline constexpr Scalar scalar_of = std::is_same_v<T, float>          ? Scalar::float32
                                    : std::is_same_v<T, double>       ? Scalar::float64
                                    : std::is_same_v<T, std::int32_t> ? Scalar::int32
                                    : std::is_same_v<T, BFloat16>     ? Scalar::bfloat16
                                                                      : Scalar::float16;

/// Whether it is one of the two 16-bit types.
constexpr bool is_half(Scalar scalar) {
  return scalar == Scalar::bfloat16 || scalar == Scalar::float16;
}

/// Returns the bytes in one element.
constexpr Index size_of(Scalar scalar) {
  return scalar == Scalar::float64 ? 8 : is_half(scalar) ? 2 : 4;
}

/// Returns "float32", "float64", "int32", "bfloat16" or "float16".
std::string_view name_of(Scalar scalar);

namespace detail {

/// The type that formulas compute in, for elements stored as `T`.
template <class T>
using Arithmetic = std::conditional_t<sizeof(T) == 2, float, T>;

/// The same for a type that is known only at run time.
constexpr Scalar arithmetic_of(Scalar scalar) { return is_half(scalar) ? Scalar::float32 : scalar; }

/// Stores either 16-bit type. Its `Codec` tells them apart at run time, so that one kernel serves
/// both. That costs a few instructions for each element, in kernels that wait for memory.
struct Half {
  std::uint16_t bits;
};

/// Converts between stored elements and the type that formulas compute in.
template <class T>
struct Codec {
  explicit Codec(Scalar /*stored*/) {}
  MATCHSTICK_HD Arithmetic<T> decode(T element) const { return element; }
  MATCHSTICK_HD T encode(Arithmetic<T> value) const { return T(value); }
};

template <>
struct Codec<Half> {
  bool is_float16;

  explicit Codec(Scalar stored) : is_float16(stored == Scalar::float16) {}
  MATCHSTICK_HD float decode(Half element) const {
    return is_float16 ? float{same_bits<Float16>(element)} : float{same_bits<BFloat16>(element)};
  }
  MATCHSTICK_HD Half encode(float value) const {
    return is_float16 ? same_bits<Half>(Float16(value)) : same_bits<Half>(BFloat16(value));
  }
};

}  // namespace detail
}  // namespace matchstick
