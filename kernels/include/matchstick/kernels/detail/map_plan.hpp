#pragma once

// The device-independent half of the element-wise mechanism: checks and the choice of a path.

#include <array>
#include <initializer_list>
#include <matchstick/kernels/stream.hpp>
#include <string_view>

namespace matchstick::detail {

inline constexpr int max_map_inputs = 8;
inline constexpr int vector_bytes = 16;

enum class MapPath : std::uint8_t {
  vector,   ///< every row starts on a vector boundary and is contiguous or one repeated value
  tiled,    ///< an input runs across the output's rows
  strided,  ///< anything else
};

/// The operands of one call, turned so that the output runs along its rows, and merged into one
/// row where they all allow it. Views among the inputs have the output's shape.
struct MapPlan {
  View out;
  std::array<ConstView, max_map_inputs> views;  ///< `data` is null for a number
  std::array<double, max_map_inputs> numbers;
  int inputs;
  Scalar input_scalar;
  MapPath path;
};

/// `signature` reads like "add(out, a, b)", and gives the names that errors use. Views among the
/// inputs must hold `input_scalar`.
MapPlan plan_map(std::string_view signature, const Stream& stream, View out, Scalar input_scalar,
                 std::initializer_list<Operand> inputs);

/// Elements per step of the vector path: 16 bytes of the wider type.
constexpr int vector_width(Index out_size, Index in_size) {
  return vector_bytes / static_cast<int>(out_size > in_size ? out_size : in_size);
}

}  // namespace matchstick::detail
