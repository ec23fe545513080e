#include "core/src/config/defaults.hpp"

#include <numbers>

namespace matchstick::detail {
namespace {

constexpr double max_count = 0x1p31 - 1;

Option share(const char* name, double fallback) {
  return {.name = name, .fallback = fallback, .minimum = 0, .maximum = 1, .excludes_maximum = true};
}

/// A whole number that the run decides unless it is given.
Option optional_count(const char* name, double minimum, double maximum = max_count) {
  return {.name = name, .fallback = 0, .minimum = minimum, .maximum = maximum, .optional = true};
}

std::vector<Option> optimizer_options(double weight_decay, std::vector<Option> options) {
  options.push_back({.name = "learning_rate", .fallback = 1e-3, .minimum = 0});
  options.push_back({.name = "weight_decay", .fallback = weight_decay, .minimum = 0});
  options.push_back({.name = "decay_biases", .fallback = true});
  options.push_back({.name = "clip_value",
                     .fallback = 1.0,
                     .minimum = 0,
                     .excludes_minimum = true,
                     .optional = true});
  return options;
}

}  // namespace

const Catalog& optimizer_catalog() {
  static const std::vector<Option> adam{share("beta1", 0.9),
                                        share("beta2", 0.999),
                                        {.name = "epsilon", .fallback = 1e-8, .minimum = 1e-15}};
  static const Catalog catalog{
      {"sgd",
       {optimizer_options(0, {share("momentum", 0), {.name = "nesterov", .fallback = false}})}},
      {"adam", {optimizer_options(0, adam)}},
      {"adamw", {optimizer_options(0.01, adam)}}};
  return catalog;
}

const Catalog& schedule_catalog() {
  static const Option warmup = optional_count("warmup_steps", 0);
  static const Catalog catalog{
      {"constant", {.options = {warmup}}},
      {"cosine", {.options = {warmup}}},
      {"step",
       {.options = {warmup,
                    optional_count("step_size", 1),
                    {.name = "gamma", .fallback = 0.1, .minimum = 0, .maximum = 1}}}}};
  return catalog;
}

const std::vector<Option>& training_options() {
  static const std::vector<Option> options{
      optional_count("epochs", 1),
      optional_count("batch_size", 1),
      {.name = "seed", .fallback = 0, .minimum = 0},
      {.name = "shuffle", .fallback = true},
      optional_count("patience", 1),
      {.name = "device", .fallback = "auto"},
      {.name = "precision", .fallback = "auto", .choices = {"auto", "fp32", "tf32", "bf16"}},
      {.name = "engine", .fallback = "auto", .choices = {"auto", "layered", "fused"}},
      {.name = "ensemble", .fallback = 1, .minimum = 1, .maximum = 1000},
      {.name = "checkpoint_seconds", .fallback = 10.0, .minimum = 0},
      optional_count("device_memory", 0, 0x1p53),
      optional_count("threads", 1, 1024)};
  return options;
}

Spec recipe::optimizer() {
  return {
      "adamw",
      {{"learning_rate", 2e-3}, {"beta2", 0.99}, {"weight_decay", 0.5}, {"decay_biases", false}}};
}

Spec recipe::schedule() { return {"cosine"}; }

std::vector<Spec> recipe::layers() {
  constexpr double gain = std::numbers::inv_sqrt3;  // weights within 1 / sqrt(inputs)
  std::vector<Spec> layers;
  for (int hidden = 0; hidden < 3; ++hidden) {
    layers.push_back({"dense", {{"units", 256}, {"init_gain", gain}}});
    layers.push_back({"relu"});
    layers.push_back({"dropout", {{"rate", 0.15}}});
  }
  layers.push_back({"dense", {{"init_gain", gain}}});
  return layers;
}

}  // namespace matchstick::detail
