#pragma once

// The operations that only the layers need. They take any floating-point type.

#include <matchstick/kernels/activations.hpp>

namespace matchstick::detail {

/// Writes the gradient at an activation's input, from that input and the gradient at its output.
void activation_backward(Stream& stream, const ActivationFormula& formula, View out,
                         ConstView input, ConstView gradient);

inline constexpr Index rows_per_strip = 32;

/// Carries a 16-bit gradient back through a ReLU, in place. In the same pass it sums each strip of
/// its rows into a float32 row of `strip_sums`, from which a bias's gradient is cheap to get. All
/// three are contiguous, and their width is a multiple of 8.
void relu_backward_in_strips(Stream& stream, View gradient, ConstView outputs, View strip_sums);

/// out = a * b + c
void multiply_add(Stream& stream, View out, const Operand& a, const Operand& b, const Operand& c);

/// Writes the sum of a * b over each column into the row `out`, which is float32 for a 16-bit type.
void column_dot(Stream& stream, View out, ConstView a, ConstView b);

/// Gives each row a mean of 0 and a variance of 1. `epsilon` is added to the variance.
void normalize_rows(Stream& stream, View out, ConstView input, double epsilon);

/// Writes the gradient at the input of `normalize_rows`, from the gradient at its output.
void normalize_rows_backward(Stream& stream, View out, ConstView input, ConstView gradient,
                             double epsilon);

}  // namespace matchstick::detail
