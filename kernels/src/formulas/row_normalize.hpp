#pragma once

// The normalization of one row and its derivative, for every device and engine. A *group* of
// threads shares the row, as in row_softmax.hpp.

#include <cmath>

#include "kernels/internal/scalars.hpp"

namespace matchstick::detail {

template <class T>
struct RowNormalization {
  T mean;
  T scale;  ///< The inverse of the standard deviation.

  MATCHSTICK_HD T operator()(T input) const { return scale * (input - mean); }
};

template <class T, class Group, class Input>
MATCHSTICK_HD RowNormalization<T> row_normalization(const Group& group, const Input& input,
                                                    T epsilon) {
  const auto columns = static_cast<T>(group.columns);
  const T mean = group.sum(input) / columns;
  const T squares = group.sum([&](auto i) { return (input(i) - mean) * (input(i) - mean); });
  return {mean, 1 / std::sqrt(squares / columns + epsilon)};
}

/// Calls `store(column, value)` with the gradient at the row's inputs, from its `normalized`
/// outputs and the `gradient` there.
template <class T, class Group, class Normalized, class Gradient, class Store>
MATCHSTICK_HD void row_normalization_backward(const Group& group, T scale,
                                              const Normalized& normalized,
                                              const Gradient& gradient, const Store& store) {
  const auto columns = static_cast<T>(group.columns);
  const T along_ones = group.sum(gradient) / columns;
  const T along_output = group.sum([&](auto i) { return gradient(i) * normalized(i); }) / columns;
  group.each(
      [&](auto i) { store(i, scale * (gradient(i) - along_ones - along_output * normalized(i))); });
}

}  // namespace matchstick::detail
