#pragma once

#include "kernels/src/operations/launch.hpp"

namespace matchstick::detail {

/// The softmax of one row.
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

template <class Team, class Logit>
MATCHSTICK_HD auto row_softmax(const Team& team, const Logit& logit) {
  auto top = team.max(logit);
  auto weights = team.keep([&logit, top](auto column) { return std::exp(logit(column) - top); });
  const auto total = team.sum(weights);
  return RowSoftmax<decltype(top), decltype(weights)>{top, weights, total, 1 / total};
}

template <class T>
struct SoftmaxJob {
  Matrix<T> out;
  Matrix<const T> in;

  template <class Team>
  MATCHSTICK_HD void operator()(const Team& team, Index row) const {
    const auto logit = team.keep([&](Index column) { return in(row, column); });
    const auto softmax = row_softmax(team, logit);
    team.each([&](auto column) { out.set(row, column, softmax.probability(column)); });
  }
};

template <class T>
struct SoftmaxDerivativeJob {
  Matrix<T> out;
  Matrix<const T> p;
  Matrix<const T> g;

  template <class Team>
  MATCHSTICK_HD void operator()(const Team& team, Index row) const {
    const auto mean = team.sum([&](Index column) { return p(row, column) * g(row, column); });
    team.each(
        [&](Index column) { out.set(row, column, p(row, column) * (g(row, column) - mean)); });
  }
};

struct SoftmaxCall {
  View out;
  ConstView in;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar, [&]<class T>() {
      constexpr int slots = 128 / sizeof(Arithmetic<T>);  // half of a thread's registers
      Loops::template rows<slots>(stream, in, SoftmaxJob<T>{out, in});
    });
  }
};

struct SoftmaxDerivativeCall {
  View out;
  ConstView p;
  ConstView g;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar,
                [&]<class T>() { Loops::rows(stream, p, SoftmaxDerivativeJob<T>{out, p, g}); });
  }
};

}  // namespace matchstick::detail
