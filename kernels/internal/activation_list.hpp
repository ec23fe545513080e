#pragma once

#include <matchstick/kernels/activations.hpp>

/// Applies a macro to every element-wise activation. Naming one here compiles its kernels for both
/// devices and makes it a layer.
#define MATCHSTICK_EACH_ACTIVATION(apply) \
  apply(activation::Softsign);            \
  apply(activation::SoftsignSigmoid);     \
  apply(activation::Tanh);                \
  apply(activation::Sigmoid);             \
  apply(activation::Relu);                \
  apply(activation::Swish)

namespace matchstick::detail {

/// The gradient at an activation's input, from that input and the gradient at its output.
template <class Activation>
struct BackwardOf;

}  // namespace matchstick::detail
