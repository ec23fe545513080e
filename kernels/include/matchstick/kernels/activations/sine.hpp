#pragma once

#include <matchstick/kernels/detail/formula_traits.hpp>

namespace matchstick::activation {

/// The activation of SIREN (Sitzmann et al., 2020).
struct Sine {
  static constexpr std::string_view name = "sine";
  static constexpr detail::ActivationTraits traits{
      .description = "sin(frequency * x), with weights that start as SIREN's do.",
      .range = {-1, 1},
      .setting = {"frequency", "The factor on the input.", 30, {0, 1e6}, /*excludes_low=*/true},
      .takes_coordinates = true};

  /// The first layer's weights lie within 1 / inputs of 0, and the others' within
  /// sqrt(6 / inputs) / frequency. Random biases give the waves different phases.
  static detail::WeightStart weight_start(double frequency, double inputs, bool is_first) {
    return {is_first ? 1 / std::sqrt(3 * inputs) : std::numbers::sqrt2 / frequency,
            1 / std::sqrt(inputs)};
  }

  template <class T>
  MATCHSTICK_HD static T value(T x, T frequency) {
    using std::sin;
#if defined(MATCHSTICK_QUICK_MATH) && defined(__CUDA_ARCH__)
    return __sinf(frequency * x);  // The exact form would cost the fused kernels a stack frame.
#else
    return sin(frequency * x);
#endif
  }
  template <class T>
  MATCHSTICK_HD static T derivative(T x, T frequency) {
#if defined(MATCHSTICK_QUICK_MATH) && defined(__CUDA_ARCH__)
    return frequency * __cosf(frequency * x);
#else
    return frequency * std::cos(frequency * x);
#endif
  }
};

}  // namespace matchstick::activation
