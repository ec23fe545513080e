#pragma once

#include <matchstick/core/trainer.hpp>

#include "core/src/config/settings.hpp"
#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

/// What a run will train, decided from its config and its data. Nothing in it depends on a device.
struct Plan {
  Settings settings;  ///< with the decisions filled in
  Architecture architecture;
  Preprocessor preprocessor;
  std::optional<Weights> weights;  ///< to start from
  std::vector<float> output_bias;  ///< or else, of the last dense layer; empty for zeros
  std::optional<Dataset> train;    ///< these three are on the CPU
  std::optional<Dataset> validation;
  std::optional<Dataset> test;
  Index steps = 0;
  double steps_per_epoch = 0;
  std::vector<std::string> notes;
};

Plan plan_from_files(const Config& config);
Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test);
Plan plan_for_steps(const Config& config, const StepPlan& shape);

}  // namespace matchstick::detail
