#pragma once

#include <matchstick/core/trainer.hpp>

#include "core/src/config/settings.hpp"
#include "core/src/model/model_file.hpp"

namespace matchstick::detail {

struct TrainingFrames;

/// What a config will train, decided from it and its data. Nothing in it depends on a device.
struct Plan {
  Settings settings;  ///< The config, with every decision filled in.
  Architecture architecture;
  Preprocessor preprocessor;
  /// The tensors that don't start from the seed, but from `model.weights` or the training rows.
  /// The members take these sets in turn.
  std::vector<NamedTensors> starting_tensors{NamedTensors()};
  bool takes_table_recipe = false;
  std::shared_ptr<Datasets> sets = std::make_shared<Datasets>();
  Index steps = 0;  ///< The steps of the member that has the most rows, or of a `StepPlan`.
  std::vector<std::string> notes;

  Index members() const { return settings.training.integer("ensemble"); }
  /// Whether it trains an ensemble that the config didn't ask for.
  bool has_default_ensemble() const {
    return members() > 1 && !settings.gives("training.ensemble");
  }
  /// The most rows that any member trains on.
  Index training_rows() const;
  /// The number of steps that all the epochs take on this many rows.
  Index steps_for(Index rows) const;
};

Plan plan_from_files(const Config& config);
Plan plan_from_memory(const Config& config, const Data& train,
                      const std::optional<Data>& validation, const std::optional<Data>& test);
Plan plan_from_frames(const Config& config, const TrainingFrames& frames);
Plan plan_for_steps(const Config& config, const StepPlan& shape);

/// Returns text that is the same for two configs if they encode their data in the same way.
std::string encoding_signature(const Config& config);
/// Makes a plan that shares the data of `other`, whose config has the same `encoding_signature`.
Plan plan_sharing_data(const Config& config, const Plan& other);

}  // namespace matchstick::detail
