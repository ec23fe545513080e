#pragma once

#include <matchstick/kernels/activations.hpp>

#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

/// Adds the bias and applies ReLU after a product, if the BLAS library has no epilogue for that.
struct AddBias {
  using Types = Floats;
  bool relu;

  template <class T>
  MATCHSTICK_HD T operator()(T c, T bias) const {
    return relu ? activation::Relu::value(c + bias) : c + bias;
  }
};

}  // namespace matchstick::detail
