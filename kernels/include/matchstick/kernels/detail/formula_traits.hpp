#pragma once

// How an activation or a loss describes itself to the config, the layers and the exporters.

#include <cmath>
#include <matchstick/kernels/scalar.hpp>
#include <numbers>
#include <string_view>
#include <tuple>

namespace matchstick::detail {

/// A closed interval, which is the whole line unless its ends are given.
struct Interval {
  double low = -INFINITY;
  double high = INFINITY;
};

/// A number that a config may give to a formula.
struct Setting {
  std::string_view name;  ///< Empty if there is no such setting.
  std::string_view description;
  double fallback = 0;  ///< The default value.
  Interval allowed;
  bool excludes_low = false;
  bool excludes_high = false;
};

/// How the dense layer before an activation should start.
struct WeightStart {
  double gain = 1;        ///< The weights are uniform, with a variance of gain^2 / inputs.
  double bias_bound = 0;  ///< The biases are uniform within this of 0.
};

struct ActivationTraits {
  std::string_view description;
  Interval range;  ///< The values that the activation can give.
  /// The factor on the starting weights of the dense layer before the activation that keeps the
  /// signal's size. An activation that needs more has a function `weight_start`, as `Sine` does.
  double gain = 1;
  /// If there is a setting, `value` and `derivative` take it as a second argument.
  Setting setting;
  bool takes_coordinates = false;  ///< As in `LayerType`.
};

/// Calls `visit<Formula>(index)` for each type of a `std::tuple`, in order.
template <class Formulas, int Index = 0, class Visit>
constexpr void for_each_formula(const Visit& visit) {
  if constexpr (Index < std::tuple_size_v<Formulas>) {
    visit.template operator()<std::tuple_element_t<Index, Formulas>>(Index);
    for_each_formula<Formulas, Index + 1>(visit);
  }
}

}  // namespace matchstick::detail
