#pragma once

#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// Reads the terms of a reduction. If `flattened_width` is 0 they are the rows of a matrix.
/// Otherwise it is the matrix's width, and the whole matrix is read as one row.
template <class T>
struct Terms {
  Matrix<const T> in;
  Index flattened_width;

  MATCHSTICK_HD Arithmetic<T> operator()(Index row, Index column) const {
    return flattened_width == 0 ? in(row, column)
                                : in(column / flattened_width, column % flattened_width);
  }
};

template <class Total>
struct Summing {
  MATCHSTICK_HD static Total identity() { return 0; }
  MATCHSTICK_HD static Total combine(Total a, Total b) { return a + b; }
};

template <class T, class Total>
struct SumReduction : Summing<Total> {
  Matrix<Arithmetic<T>> out;
  Terms<T> terms;
  Total divisor;

  MATCHSTICK_HD Total load(Index row, Index column) const { return terms(row, column); }
  MATCHSTICK_HD void store(Index row, Total total) const {
    out.set(row, 0, static_cast<Arithmetic<T>>(total / divisor));
  }
};

/// Finds the largest value if `sign` is 1, and the smallest if it is -1.
template <class T>
struct ExtremeReduction {
  using Total = Arithmetic<T>;
  Matrix<Total> out;
  Terms<T> terms;
  Total sign;

  MATCHSTICK_HD static Total identity() { return NAN; }
  MATCHSTICK_HD static Total combine(Total a, Total b) { return larger(a, b); }
  MATCHSTICK_HD Total load(Index row, Index column) const { return sign * terms(row, column); }
  MATCHSTICK_HD void store(Index row, Total total) const { out.set(row, 0, sign * total); }
};

template <class T>
struct ArgmaxReduction {
  struct Total {
    Arithmetic<T> value;
    Index position;
  };
  Matrix<std::int32_t> narrow_out;
  Matrix<double> wide_out;
  bool wide;
  Terms<T> terms;

  MATCHSTICK_HD static Total identity() { return {NAN, -1}; }
  MATCHSTICK_HD static Total combine(Total a, Total b) {
    const bool b_wins = b.value > a.value || (b.value == a.value && b.position < a.position) ||
                        (a.position < 0 && b.value == b.value);
    return b_wins ? b : a;
  }
  MATCHSTICK_HD Total load(Index row, Index column) const { return {terms(row, column), column}; }
  MATCHSTICK_HD void store(Index row, Total total) const {
    if (wide) {
      wide_out.set(row, 0, static_cast<double>(total.position));
    } else {
      narrow_out.set(row, 0, static_cast<std::int32_t>(total.position));
    }
  }
};

/// Writes one result for each row of `like` to the column `out`.
struct ReduceCall {
  enum class Kind : std::uint8_t { sum, mean, min, max, argmax };
  Kind kind;
  View out;
  ConstView in;
  ConstView like;
  Index flattened_width;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Floats(), in.scalar, [&]<class T>() {
      using Sum = typename Loops::template Sum<T>;
      const Terms<T> terms{in, flattened_width};
      if (kind == Kind::sum || kind == Kind::mean) {
        const auto divisor = static_cast<Sum>(kind == Kind::mean ? like.columns : 1);
        Loops::reduce(stream, like, SumReduction<T, Sum>{{}, out, terms, divisor});
      } else if (kind == Kind::argmax) {
        const bool wide = out.scalar == Scalar::float64;
        Loops::reduce(stream, like, ArgmaxReduction<T>{out, out, wide, terms});
      } else {
        const Arithmetic<T> sign = kind == Kind::max ? 1 : -1;
        Loops::reduce(stream, like, ExtremeReduction<T>{out, terms, sign});
      }
    });
  }
};

template <class T, class Total>
struct MatvecReduction : Summing<Total> {
  Matrix<T> out;
  Matrix<const T> a;
  Matrix<const T> v;

  MATCHSTICK_HD Total load(Index row, Index column) const { return a(row, column) * v(0, column); }
  MATCHSTICK_HD void store(Index row, Total total) const { out.set(0, row, static_cast<T>(total)); }
};

/// Computes out = a v, where `out` and `v` are single rows.
struct MatvecCall {
  View out;
  ConstView a;
  ConstView v;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Reals(), a.scalar, [&]<class T>() {
      Loops::reduce(stream, a, MatvecReduction<T, typename Loops::template Sum<T>>{{}, out, a, v});
    });
  }
};

}  // namespace matchstick::detail
