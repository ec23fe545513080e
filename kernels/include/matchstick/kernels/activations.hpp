#pragma once

// Activations and the custom error, for float32, float64 and bfloat16.

#include <cmath>
#include <matchstick/kernels/detail/operation.hpp>

namespace matchstick::detail {

/// 1 / x for x of 1 or more. On a GPU, exact division of floats has a branch that costs swish a
/// tenth of its bandwidth; this is within two units in the last place.
template <class T>
MATCHSTICK_HD T reciprocal(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return __fdividef(1, x);
#endif
  return 1 / x;
}

}  // namespace matchstick::detail

/// The formulas themselves, which every device and engine calls, and a user's functor may too.
/// Export traces `value` with a type of its own, so that calls functions without `std::`.
namespace matchstick::activation {

/// x / (1 + |x|): shaped like tanh, and needs no exponential.
struct Softsign {
  static constexpr std::string_view name = "softsign";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::abs;
    return x / (1 + abs(x));
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T divisor = 1 + std::abs(x);
    return 1 / (divisor * divisor);
  }
};

/// 0.5 - 0.5 x / (1 + |x|): it falls from 1 to 0.
struct SoftsignSigmoid {
  static constexpr std::string_view name = "softsign_sigmoid";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return T(0.5) - T(0.5) * Softsign::value(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return T(-0.5) * Softsign::derivative(x);
  }
};

struct Tanh {
  static constexpr std::string_view name = "tanh";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::tanh;
    return tanh(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = value(x);
    return 1 - y * y;
  }
};

struct Sigmoid {
  static constexpr std::string_view name = "sigmoid";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    using std::exp;
    return detail::reciprocal(1 + exp(-x));
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = value(x);
    return y * (1 - y);
  }
};

/// x > 0 ? x : 0, so NaN gives 0.
struct Relu {
  static constexpr std::string_view name = "relu";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return x > 0 ? x : T(0);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    return x > 0 ? T(1) : T(0);
  }
};

/// x sigmoid(x).
struct Swish {
  static constexpr std::string_view name = "swish";
  template <class T>
  MATCHSTICK_HD static T value(T x) {
    return x * Sigmoid::value(x);
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x) {
    const T y = Sigmoid::value(x);
    return y + x * y * (1 - y);
  }
};

}  // namespace matchstick::activation

namespace matchstick::detail {
template <class Activation>
struct ValueOf;
template <class Activation>
struct DerivativeOf;
template <class Activation>
using Value = Unary<ValueOf<Activation>>;
template <class Activation>
using Derivative = Unary<DerivativeOf<Activation>>;
}  // namespace matchstick::detail

namespace matchstick::ops {

// Each is called as relu(stream, out, a).
inline constexpr detail::Value<activation::Softsign> softsign{"softsign(out, a)"};
inline constexpr detail::Value<activation::SoftsignSigmoid> softsign_sigmoid{
    "softsign_sigmoid(out, a)"};
inline constexpr detail::Value<activation::Tanh> tanh{"tanh(out, a)"};
inline constexpr detail::Value<activation::Sigmoid> sigmoid{"sigmoid(out, a)"};
inline constexpr detail::Value<activation::Relu> relu{"relu(out, a)"};
inline constexpr detail::Value<activation::Swish> swish{"swish(out, a)"};

// The derivative at a, which is the activation's input.
inline constexpr detail::Derivative<activation::Softsign> softsign_derivative{
    "softsign_derivative(out, a)"};
inline constexpr detail::Derivative<activation::SoftsignSigmoid> softsign_sigmoid_derivative{
    "softsign_sigmoid_derivative(out, a)"};
inline constexpr detail::Derivative<activation::Tanh> tanh_derivative{"tanh_derivative(out, a)"};
inline constexpr detail::Derivative<activation::Sigmoid> sigmoid_derivative{
    "sigmoid_derivative(out, a)"};
inline constexpr detail::Derivative<activation::Relu> relu_derivative{"relu_derivative(out, a)"};
inline constexpr detail::Derivative<activation::Swish> swish_derivative{"swish_derivative(out, a)"};

/// The softmax of each row. For columns, pass transposed views.
void softmax(Stream& stream, View out, ConstView a);

/// p (g - sum(p g)) for each row: the gradient at a softmax's input, from its output `p` and the
/// gradient `g` there.
void softmax_derivative(Stream& stream, View out, ConstView p, ConstView g);

/// Prices a miss differently from a false alarm.
struct CustomError {
  double threshold = 0.5;      ///< values above it are "on"
  double false_off_scale = 1;  ///< scales 1 - v where the ideal is on and v is below the threshold
  double false_on_scale = 1;   ///< scales v * v where the ideal is off and v is above it
};

/// 1 - v where the ideal is on and v * v where it is off, scaled as `settings` says.
void custom_error(Stream& stream, View out, const Operand& v, const Operand& ideal,
                  const CustomError& settings = {});

/// The derivative of `custom_error` by v.
void custom_error_derivative(Stream& stream, View out, const Operand& v, const Operand& ideal,
                             const CustomError& settings = {});

}  // namespace matchstick::ops
