#pragma once

#include "kernels/internal/features.hpp"
#include "kernels/internal/row_coding.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

template <class Raw>
struct EncodeFunctor {
  Matrix<float> inputs;
  Matrix<const Raw> raw;
  const Encoding* encodings;
  const double* gap_marks;
  Index gap_mark_count;

  template <int Place = 0>
  MATCHSTICK_HD static double apply(const Encoding& encoding, const feature::Filled<double>& x) {
    if constexpr (Place + 1 < std::tuple_size_v<feature::All>) {
      if (encoding.formula != Place) return apply<Place + 1>(encoding, x);
    }
    const std::tuple_element_t<Place, feature::All> formula{};
    const double* p = encoding.parameters;
    if constexpr (requires { formula(x); }) {
      return formula(x);
    } else if constexpr (std::is_same_v<decltype(formula), const feature::OneHot>) {
      return formula(x, static_cast<double>(static_cast<Raw>(p[0])));  // Match 0.1 in float32 too.
    } else if constexpr (requires { formula(x, encoding.entries); }) {
      return formula(x, encoding.entries);
    } else if constexpr (requires { formula(x, p[0]); }) {
      return formula(x, p[0]);
    } else if constexpr (requires { formula(x, p[0], p[1]); }) {
      return formula(x, p[0], p[1]);
    } else {
      return formula(x, p[0], p[1], p[2]);
    }
  }

  MATCHSTICK_HD float load(Index row, Index input) const {
    const Encoding& encoding = encodings[input];
    double value = raw(row, encoding.column);
    for (Index i = 0; i < gap_mark_count; ++i) {
      if (value == static_cast<Raw>(gap_marks[i])) value = NAN;
    }
    return static_cast<float>(encoding.weight *
                              apply(encoding, feature::fill_gap(value, encoding.fill)));
  }
  MATCHSTICK_HD void store(Index row, Index input, float value) const {
    inputs.set(row, input, value);
  }
};

struct EncodeCall {
  View inputs;
  ConstView raw;
  const Encoding* encodings;
  std::span<const double> gap_marks;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Reals(), raw.scalar, [&]<class Raw>() {
      Loops::template each<1>(
          stream, inputs.rows, inputs.columns,
          EncodeFunctor<Raw>{inputs, raw, encodings, gap_marks.data(), std::ssize(gap_marks)});
    });
  }
};

template <class Out>
struct DecodeFunctor {
  Matrix<Out> out;
  Index columns;
  Matrix<const float> outputs;
  Matrix<const float> inputs;
  const Decoding* decodings;

  template <class Group>
  MATCHSTICK_HD void operator()(const Group& group, Index row) const {
    const float zero_or_nan = group.sum([&](Index i) { return 0 * inputs(row, i); });
    for (Index column = 0; group.leads() && column < columns; ++column) {
      const Decoding& how = decodings[column];
      const double output = outputs(row, how.output) + zero_or_nan;
      out.set(
          row, column,
          static_cast<Out>(feature::decode(output, how.offset, how.divisor, how.low, how.high)));
    }
  }
};

struct DecodeCall {
  View out;
  ConstView outputs;
  ConstView inputs;
  const Decoding* decodings;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(Reals(), out.scalar, [&]<class Out>() {
      Loops::rows(stream, inputs, DecodeFunctor<Out>{out, out.columns, outputs, inputs, decodings});
    });
  }
};

}  // namespace matchstick::detail
