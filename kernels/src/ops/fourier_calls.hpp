#pragma once

#include "kernels/internal/encodings.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// A column is one coordinate at one frequency.
template <class Out>
struct FourierFunctor {
  using T = Arithmetic<Out>;
  Matrix<Out> out;
  Matrix<const T> coordinates;
  int frequencies;

  MATCHSTICK_HD T load(Index row, Index column) const {
    const auto pair = static_cast<int>(column);
    return coordinates(row, pair / frequencies) *
           static_cast<T>(fourier_frequency(pair % frequencies));
  }
  MATCHSTICK_HD void store(Index row, Index column, T angle) const {
    out.set(row, 2 * column, std::sin(angle));
    out.set(row, 2 * column + 1, std::cos(angle));
  }
};

struct FourierCall {
  View out;
  ConstView coordinates;

  template <class Loops>
  void run(Stream& stream) const {
    const auto frequencies = static_cast<int>(out.columns / 2 / coordinates.columns);
    with_scalar(Floats(), out.scalar, [&]<class Out>() {
      Loops::template each<1>(stream, out.rows, out.columns / 2,
                              FourierFunctor<Out>{out, coordinates, frequencies});
    });
  }
};

/// A column is one coordinate.
template <class T>
struct FourierBackwardFunctor {
  Matrix<T> out;
  Matrix<const T> coordinates;
  Matrix<const T> gradient;
  Index frequencies;

  MATCHSTICK_HD T load(Index row, Index column) const {
    T total = 0;
    for (Index level = 0; level < frequencies; ++level) {
      const auto frequency = static_cast<T>(fourier_frequency(level));
      const T angle = coordinates(row, column) * frequency;
      const Index sine = 2 * (column * frequencies + level);
      total += frequency *
               (gradient(row, sine) * std::cos(angle) - gradient(row, sine + 1) * std::sin(angle));
    }
    return total;
  }
  MATCHSTICK_HD void store(Index row, Index column, T total) const { out.set(row, column, total); }
};

struct FourierBackwardCall {
  View out;
  ConstView coordinates;
  ConstView gradient;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Reals(), out.scalar, [&]<class T>() {
      Loops::template each<1>(stream, out.rows, out.columns,
                              FourierBackwardFunctor<T>{out, coordinates, gradient,
                                                        gradient.columns / 2 / out.columns});
    });
  }
};

}  // namespace matchstick::detail
