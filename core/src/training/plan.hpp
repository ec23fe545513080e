#pragma once

#include <matchstick/core/trainer.hpp>

#include "core/src/config/settings.hpp"
#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

/// What a config will train, decided from it and its data. Nothing in it depends on a device.
struct Plan {
  Settings settings;  ///< with the decisions filled in
  Architecture architecture;
  Preprocessor preprocessor;
  std::shared_ptr<const NamedTensors> weights;  ///< to start from
  std::vector<float> output_bias;  ///< or else, of the last dense layer; empty for zeros
  std::shared_ptr<Datasets> sets = std::make_shared<Datasets>();
  Index steps = 0;
  std::vector<std::string> notes;

  Index members() const { return settings.training.integer("ensemble"); }
  /// The most that a member trains on.
  Index training_rows() const;
};

Plan plan_from_files(const Config& config);
Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test);
Plan plan_for_steps(const Config& config, const StepPlan& shape);

/// Text that is the same for two configs if they encode their data alike.
std::string data_key(const Config& config);
/// Takes the data of a plan whose config has the same `data_key`.
Plan plan_like(const Config& config, const Plan& other);

}  // namespace matchstick::detail
