#pragma once

// The softmax of one row and its derivative. A *group* of threads shares the row: it has each(),
// sum() and max() over the columns, and keep() to compute a term only once.

#include <cmath>

#include "kernels/internal/scalars.hpp"
#include "kernels/src/formulas/quick_math.hpp"

namespace matchstick::detail {

template <class T, class Weights>
struct RowSoftmax {
  T top;            ///< the largest logit, which is taken off them all so that nothing overflows
  Weights weights;  ///< from a column to exp(logit - top)
  T total;
  T inverse_total;

  template <class Column>
  MATCHSTICK_HD T probability(Column column) const {
    return weights(column) * inverse_total;
  }
};

template <class Group, class Logit>
MATCHSTICK_NATIVE auto row_softmax(const Group& group, const Logit& logit) {
  auto top = group.max(logit);
  auto weights =
      group.keep([&logit, top](auto column) { return exponential(logit(column) - top); });
  const auto total = group.sum(weights);
  return RowSoftmax<decltype(top), decltype(weights)>{top, weights, total, 1 / total};
}

/// Gives the function from a column to the gradient at the softmax's input, for the softmax's
/// output `p` and the gradient `g` there.
template <class Group, class Probability, class Gradient>
MATCHSTICK_NATIVE auto row_softmax_derivative(const Group& group, const Probability& p,
                                              const Gradient& g) {
  const auto mean = group.sum([&](auto column) { return p(column) * g(column); });
  return [p, g, mean](auto column) { return p(column) * (g(column) - mean); };
}

}  // namespace matchstick::detail
