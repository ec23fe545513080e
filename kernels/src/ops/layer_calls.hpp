#pragma once

// The kernels of kernels/internal/layer_ops.hpp, apart from the activations.

#include <matchstick/kernels/activations.hpp>

#include "kernels/internal/layer_ops.hpp"
#include "kernels/src/formulas/row_normalize.hpp"
#include "kernels/src/ops/elementwise.hpp"
#include "kernels/src/ops/reduction_calls.hpp"

namespace matchstick::detail {

struct MultiplyAdd {
  using Types = Floats;

  template <class T>
  MATCHSTICK_HD T operator()(T a, T b, T c) const {
    return a * b + c;
  }
};

/// A row of the loop is a strip, and a column is eight columns, which move in one access. A
/// separate sum would read the gradient again.
struct ReluStripsCall {
  static constexpr int width = 8;
  template <class T>
  struct alignas(16) Eight {
    T at[width];
  };

  Eight<Half>* gradient;
  const Eight<Half>* outputs;
  Eight<float>* strip_sums;
  Index rows;
  Index columns;
  Codec<Half> codec;

  MATCHSTICK_HD Eight<float> load(Index strip, Index column) const {
    constexpr int in_flight = 4;
    const Index end = smaller(rows, (strip + 1) * rows_per_strip);
    Eight<float> sums{};
    for (Index first = strip * rows_per_strip; first < end; first += in_flight) {
      Eight<Half> slopes[in_flight];
      Eight<Half> values[in_flight];
      for (int k = 0; k < in_flight; ++k) {
        const Index place = smaller(first + k, end - 1) * columns + column;
        slopes[k] = gradient[place];
        values[k] = outputs[place];
      }
      for (int k = 0; k < in_flight; ++k) {
        if (first + k >= end) continue;
        for (int i = 0; i < width; ++i) {
          if (activation::Relu::derivative(codec.decode(values[k].at[i])) == 0)
            slopes[k].at[i] = {};
          sums.at[i] += codec.decode(slopes[k].at[i]);
        }
        gradient[(first + k) * columns + column] = slopes[k];
      }
    }
    return sums;
  }
  MATCHSTICK_HD void store(Index strip, Index column, const Eight<float>& sums) const {
    strip_sums[strip * columns + column] = sums;
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<1>(stream, divide_up(rows, rows_per_strip), columns, *this);
  }
};

/// It sums along rows, so its operands are the transposes of the caller's.
template <class T, class Total>
struct DotReduction : Summing<Total> {
  Matrix<Arithmetic<T>> out;
  Matrix<const T> a;
  Matrix<const T> b;

  MATCHSTICK_HD Total load(Index row, Index column) const {
    return a(row, column) * b(row, column);
  }
  MATCHSTICK_HD void store(Index row, Total total) const {
    out.set(row, 0, static_cast<Arithmetic<T>>(total));
  }
};

struct RowDotCall {
  View out;
  ConstView a;
  ConstView b;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), a.scalar, [&]<class T>() {
      Loops::reduce(stream, a, DotReduction<T, typename Loops::template Sum<T>>{{}, out, a, b});
    });
  }
};

/// Normalises a row or, if it has a `gradient`, carries that back to the row's inputs. The backward
/// pass measures the row again, so that nothing has to be stored between the two.
template <class T>
struct NormalizeFunctor {
  using Number = Arithmetic<T>;
  Matrix<T> out;
  Matrix<const T> input;
  Matrix<const T> gradient;
  Number epsilon;

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const auto normalize =
        row_normalization(group, [&](Index i) { return input(row, i); }, epsilon);
    const auto normalized = [&](Index i) { return normalize(input(row, i)); };
    const auto store = [&](Index i, Number value) { out.set(row, i, value); };
    if (gradient.data == nullptr) return group.each([&](Index i) { store(i, normalized(i)); });
    row_normalization_backward(
        group, normalize.scale, normalized, [&](Index i) { return gradient(row, i); }, store);
  }
};

struct NormalizeCall {
  View out;
  ConstView input;
  ConstView gradient;
  double epsilon;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), out.scalar, [&]<class T>() {
      Loops::rows(stream, input,
                  NormalizeFunctor<T>{out, input, gradient, static_cast<Arithmetic<T>>(epsilon)});
    });
  }
};

}  // namespace matchstick::detail
