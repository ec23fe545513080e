#pragma once

#include <matchstick/core/trainer.hpp>

#include "core/internal/frame.hpp"

namespace matchstick::detail {

/// A trainer for a front end that holds its tables in memory, and may have no run folder.
class FrameTrainer : public Trainer {
 public:
  /// It runs a sweep if the config has one.
  FrameTrainer(const Config& config, const TrainingFrames& frames);
  FrameTrainer(const Config& config, const StepPlan& plan) : Trainer(config, plan) {}

  /// After `fit`, these give the text of history.jsonl and of report.html.
  std::string history() const;
  const std::string& report() const;
  /// After `fit`, gives the importances of the trainer's `model` in a sample of the training rows,
  /// which is so small that it adds little to the fit.
  std::vector<double> quick_importances(const Model& model) const;

  /// Takes a step for each `batch_size` rows of a frame with the columns of the training data.
  /// Returns sentences about what it noticed in them.
  std::vector<std::string> step_through(std::shared_ptr<const Frame> frame);
};

}  // namespace matchstick::detail
