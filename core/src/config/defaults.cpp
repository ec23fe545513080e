#include "core/src/config/defaults.hpp"

#include <numbers>

namespace matchstick::detail {

Spec recipe::optimizer() {
  return {
      "adamw",
      {{"learning_rate", 2e-3}, {"beta2", 0.99}, {"weight_decay", 0.5}, {"decay_biases", false}}};
}

Spec recipe::schedule() { return {"cosine"}; }

std::vector<Spec> recipe::layers(bool has_dropout) {
  constexpr double gain = std::numbers::inv_sqrt3;  // Weights start within 1 / sqrt(inputs).
  std::vector<Spec> layers;
  for (int hidden = 0; hidden < 3; ++hidden) {
    layers.push_back({"dense", {{"units", 256}, {"init_gain", gain}}});
    layers.push_back({"relu"});
    layers.push_back({"dropout", {{"rate", has_dropout ? 0.15 : 0.0}}});
  }
  layers.push_back({"dense", {{"init_gain", gain}}});
  return layers;
}

}  // namespace matchstick::detail
