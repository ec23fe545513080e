#pragma once

#include <algorithm>

#include "layers/internal/layer_type.hpp"
#include "layers/internal/primitives/activation.hpp"

namespace matchstick::detail::layer {

/// The values that an activation gives for inputs in a range. Where an earlier layer has bounded
/// the inputs, this samples them, since an activation need not be monotonic.
template <class Activation>
Interval activation_range(double setting, Interval inputs) {
  if (std::isinf(inputs.low) && std::isinf(inputs.high)) return Activation::traits.range;
  Interval outputs{INFINITY, -INFINITY};
  for (int i = -1000; i <= 1000; ++i) {
    const double x = std::clamp(std::sinh(i / 20.0), inputs.low, inputs.high);
    const double y = activation_value<Activation>(x, setting);
    outputs = {std::min(outputs.low, y), std::max(outputs.high, y)};
  }
  constexpr double unbounded = 1e12;
  return {outputs.low < -unbounded ? -INFINITY : outputs.low,
          outputs.high > unbounded ? INFINITY : outputs.high};
}

template <class Activation>
LayerType activation() {
  static constexpr const ActivationTraits& traits = Activation::traits;
  const auto setting_in = [](const Spec& spec) {
    return traits.setting.name.empty() ? 0 : spec.number(traits.setting.name);
  };
  const auto build = [=](LayerBuilder& layer) {
    const ActivationFormula formula{activation_formula<Activation>.index, setting_in(layer.spec)};
    return layer.add(primitive::Activation(formula), {layer.input});
  };
  const auto range = [=](const Spec& spec, Interval inputs) {
    return activation_range<Activation>(setting_in(spec), inputs);
  };
  const auto weight_start = [=]([[maybe_unused]] const Spec& spec, [[maybe_unused]] Index inputs,
                                [[maybe_unused]] bool is_first) {
    if constexpr (requires { &Activation::weight_start; }) {
      return Activation::weight_start(setting_in(spec), static_cast<double>(inputs), is_first);
    } else {
      return WeightStart{traits.gain};
    }
  };
  return {.name = std::string(Activation::name),
          .description = std::string(traits.description),
          .options = options_for({&traits.setting, 1}),
          .build = build,
          .range = range,
          .weight_start = weight_start,
          .takes_coordinates = traits.takes_coordinates};
}

}  // namespace matchstick::detail::layer
