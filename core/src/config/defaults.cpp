#include "core/src/config/defaults.hpp"

#include <numbers>

namespace matchstick::detail {
namespace {

std::vector<Spec> relu_network(int hidden_layers, int units, double dropout) {
  constexpr double gain = std::numbers::inv_sqrt3;  // Weights start within 1 / sqrt(inputs).
  std::vector<Spec> layers;
  for (int hidden = 0; hidden < hidden_layers; ++hidden) {
    layers.push_back({"dense", {{"units", units}, {"init_gain", gain}}});
    layers.push_back({"relu"});
    layers.push_back({"dropout", {{"rate", dropout}}});
  }
  layers.push_back({"dense", {{"init_gain", gain}}});
  return layers;
}

}  // namespace

Spec recipe::optimizer() {
  return {
      "adamw",
      {{"learning_rate", 2e-3}, {"beta2", 0.99}, {"weight_decay", 0.5}, {"decay_biases", false}}};
}

Spec recipe::schedule() { return {"cosine"}; }

std::vector<Spec> recipe::layers(bool has_dropout) {
  return relu_network(3, 256, has_dropout ? 0.15 : 0.0);
}

std::vector<Spec> recipe::table::layers(bool is_regression) {
  return relu_network(2, 128, is_regression ? 0.05 : 0.1);
}

std::vector<Index> recipe::table::members(Index classes) {
  return classes > 5 ? std::vector<Index>{10, 5} : std::vector<Index>{5};
}

Index recipe::table::batch_size(Index rows) {
  return rows < 5'000 ? 64 : rows < 20'000 ? 128 : 256;
}

}  // namespace matchstick::detail
