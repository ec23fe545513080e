#pragma once

#include "kernels/src/formulas/row_softmax.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

template <class T>
struct SoftmaxFunctor {
  Matrix<T> out;
  Matrix<const T> in;

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const auto logit = group.keep([&](Index column) { return in(row, column); });
    const auto softmax = row_softmax(group, logit);
    group.each([&](auto column) { out.set(row, column, softmax.probability(column)); });
  }
};

template <class T>
struct SoftmaxDerivativeFunctor {
  Matrix<T> out;
  Matrix<const T> p;
  Matrix<const T> g;

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const auto slope = row_softmax_derivative(
        group, [&](Index column) { return p(row, column); },
        [&](Index column) { return g(row, column); });
    group.each([&](Index column) { out.set(row, column, slope(column)); });
  }
};

struct SoftmaxCall {
  View out;
  ConstView in;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar, [&]<class T>() {
      constexpr int slots = 128 / sizeof(Arithmetic<T>);  // half of a thread's registers
      Loops::template rows<slots>(stream, in, SoftmaxFunctor<T>{out, in});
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
                [&]<class T>() { Loops::rows(stream, p, SoftmaxDerivativeFunctor<T>{out, p, g}); });
  }
};

}  // namespace matchstick::detail
