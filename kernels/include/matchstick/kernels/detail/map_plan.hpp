#pragma once

// An element-wise operation is checked and planned in the same way on both devices.

#include <array>
#include <initializer_list>
#include <matchstick/kernels/stream.hpp>
#include <string_view>

namespace matchstick::detail {

inline constexpr int max_map_inputs = 8;
inline constexpr int vector_bytes = 16;

enum class MapPath : std::uint8_t {
  vector,   ///< Every row is aligned, and is either contiguous or one repeated value.
  tiled,    ///< An input is transposed relative to the output.
  strided,  ///< The operands may have any strides.
};

/// The operands of one call. They are transposed if the output is column-major, and flattened into
/// one row if they all allow it. Every input has the output's shape.
struct MapPlan {
  View out;
  std::array<ConstView, max_map_inputs> views;  ///< A number's view has null `data`.
  std::array<double, max_map_inputs> numbers;
  int inputs;
  Scalar input_scalar;
  MapPath path;
};

/// `signature` reads like "add(out, a, b)", and gives the names that errors use. Views among the
/// inputs must hold `input_scalar`.
MapPlan plan_map(std::string_view signature, const Stream& stream, View out, Scalar input_scalar,
                 std::initializer_list<Operand> inputs);

/// Returns the elements in one step of the vector path, which is 16 bytes of the wider type.
constexpr int vector_width(Index out_size, Index in_size) {
  return vector_bytes / static_cast<int>(out_size > in_size ? out_size : in_size);
}

}  // namespace matchstick::detail
