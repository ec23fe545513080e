#pragma once

// Activations and the custom error, for float32, float64, bfloat16 and float16.

#include <matchstick/kernels/activations/exp.hpp>
#include <matchstick/kernels/activations/gelu.hpp>
#include <matchstick/kernels/activations/leaky_relu.hpp>
#include <matchstick/kernels/activations/relu.hpp>
#include <matchstick/kernels/activations/sigmoid.hpp>
#include <matchstick/kernels/activations/sine.hpp>
#include <matchstick/kernels/activations/softplus.hpp>
#include <matchstick/kernels/activations/softsign.hpp>
#include <matchstick/kernels/activations/softsign_sigmoid.hpp>
#include <matchstick/kernels/activations/swish.hpp>
#include <matchstick/kernels/activations/tanh.hpp>
#include <matchstick/kernels/stream.hpp>

/// The formulas themselves, which every device and engine calls, and a user's functor may too.
/// Export traces `value` with a type of its own, so `value` has no branch, and calls functions
/// without `std::`.
namespace matchstick::activation {

/// The registry. Naming an activation here makes it a layer of every engine and of export.
using All = std::tuple<Softsign, SoftsignSigmoid, Tanh, Sigmoid, Relu, Swish, Gelu, LeakyRelu,
                       Softplus, Sine, Exp>;

}  // namespace matchstick::activation

namespace matchstick::detail {

/// An activation that is chosen at run time.
struct ActivationFormula {
  int index = 0;  ///< Its place in `activation::All`.
  double setting = 0;

  bool operator==(const ActivationFormula&) const = default;
};

/// Returns the formula of an activation, searching `activation::All` from `Index` on.
template <class Activation, int Index = 0>
constexpr ActivationFormula find_activation() {
  if constexpr (std::is_same_v<Activation, std::tuple_element_t<Index, activation::All>>) {
    return {Index, Activation::traits.setting.fallback};
  } else {
    return find_activation<Activation, Index + 1>();
  }
}

template <class Activation>
inline constexpr ActivationFormula activation_formula = find_activation<Activation>();

/// Applies an activation. The signature gives the names that errors use.
struct ActivationValue {
  ActivationFormula formula;
  std::string_view signature;
  void operator()(Stream& stream, View out, const Operand& a) const;
};

/// Applies an activation's derivative.
struct ActivationDerivative {
  ActivationFormula formula;
  std::string_view signature;
  void operator()(Stream& stream, View out, const Operand& a) const;
};

}  // namespace matchstick::detail

namespace matchstick::ops {

// Each is called as relu(stream, out, a).
inline constexpr detail::ActivationValue softsign{detail::activation_formula<activation::Softsign>,
                                                  "softsign(out, a)"};
inline constexpr detail::ActivationValue softsign_sigmoid{
    detail::activation_formula<activation::SoftsignSigmoid>, "softsign_sigmoid(out, a)"};
inline constexpr detail::ActivationValue tanh{detail::activation_formula<activation::Tanh>,
                                              "tanh(out, a)"};
inline constexpr detail::ActivationValue sigmoid{detail::activation_formula<activation::Sigmoid>,
                                                 "sigmoid(out, a)"};
inline constexpr detail::ActivationValue relu{detail::activation_formula<activation::Relu>,
                                              "relu(out, a)"};
inline constexpr detail::ActivationValue swish{detail::activation_formula<activation::Swish>,
                                               "swish(out, a)"};

// Each gives the derivative at a, which is the activation's input.
inline constexpr detail::ActivationDerivative softsign_derivative{
    detail::activation_formula<activation::Softsign>, "softsign_derivative(out, a)"};
inline constexpr detail::ActivationDerivative softsign_sigmoid_derivative{
    detail::activation_formula<activation::SoftsignSigmoid>, "softsign_sigmoid_derivative(out, a)"};
inline constexpr detail::ActivationDerivative tanh_derivative{
    detail::activation_formula<activation::Tanh>, "tanh_derivative(out, a)"};
inline constexpr detail::ActivationDerivative sigmoid_derivative{
    detail::activation_formula<activation::Sigmoid>, "sigmoid_derivative(out, a)"};
inline constexpr detail::ActivationDerivative relu_derivative{
    detail::activation_formula<activation::Relu>, "relu_derivative(out, a)"};
inline constexpr detail::ActivationDerivative swish_derivative{
    detail::activation_formula<activation::Swish>, "swish_derivative(out, a)"};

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
