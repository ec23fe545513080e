#pragma once

#include <matchstick/kernels/activations.hpp>

#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

/// The end of a product, where the BLAS library has no epilogue for it.
struct AddBias {
  using Types = Floats;
  bool relu;

  template <class T>
  MATCHSTICK_HD T operator()(T c, T bias) const {
    return relu ? activation::Relu::value(c + bias) : c + bias;
  }
};

}  // namespace matchstick::detail
