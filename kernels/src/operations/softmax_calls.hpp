#pragma once

#include "kernels/src/operations/launch.hpp"

namespace matchstick::detail {

/// The softmax of one row. The row's maximum is taken off first, so nothing overflows.
template <class T>
struct RowSoftmax {
  T top;
  T total;
  T inverse_total;

  template <class Team, class Logit>
  MATCHSTICK_HD RowSoftmax(const Team& team, const Logit& logit) {
    const T largest = team.max(logit);
    top = largest;
    total = team.sum([&](auto column) { return std::exp(logit(column) - largest); });
    inverse_total = 1 / total;
  }

  MATCHSTICK_HD T probability(T logit) const { return std::exp(logit - top) * inverse_total; }
};

template <class T>
struct SoftmaxJob {
  Matrix<T> out;
  Matrix<const T> in;

  template <class Team>
  MATCHSTICK_HD void operator()(const Team& team, Index row) const {
    const auto logit = team.keep([&](Index column) { return in(row, column); });
    const RowSoftmax<Arithmetic<T>> softmax(team, logit);
    team.each([&](auto column) { out.set(row, column, softmax.probability(logit(column))); });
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
