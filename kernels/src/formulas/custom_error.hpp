#pragma once

#include <matchstick/kernels/activations.hpp>

namespace matchstick::detail {

/// The custom error, as both the operation and the loss compute it.
template <class T>
struct CustomErrorFormula {
  T threshold;
  T false_off_scale;
  T false_on_scale;

  explicit CustomErrorFormula(const ops::CustomError& settings)
      : threshold(static_cast<T>(settings.threshold)),
        false_off_scale(static_cast<T>(settings.false_off_scale)),
        false_on_scale(static_cast<T>(settings.false_on_scale)) {}

  MATCHSTICK_HD T value(T v, T ideal) const {
    return scale(v, ideal) * (ideal > threshold ? 1 - v : v * v);
  }
  MATCHSTICK_HD T derivative(T v, T ideal) const {
    return scale(v, ideal) * (ideal > threshold ? T(-1) : 2 * v);
  }

 private:
  MATCHSTICK_HD T scale(T v, T ideal) const {
    const T off = false_off_scale;
    const T on = false_on_scale;
    return ideal > threshold ? (v < threshold ? off : T(1)) : (v > threshold ? on : T(1));
  }
};

}  // namespace matchstick::detail
