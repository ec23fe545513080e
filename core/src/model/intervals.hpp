#pragma once

// Prediction intervals by split conformal prediction. A row's interval is its prediction, plus or
// minus its error scale times a quantile of the held-out rows' scaled errors.

#include "core/src/config/json.hpp"
#include "core/src/model/error_scale.hpp"
#include "core/src/model/sampling.hpp"

namespace matchstick::detail {

/// What the held-out rows showed of one target's errors.
struct TargetErrors {
  /// A step's feature is one of the network's inputs, or -1 for the prediction.
  std::vector<ScaleStep> steps;
  /// Scaled errors from the largest down. It has each of the largest, and then ever fewer.
  std::vector<double> quantiles;
  bool can_be_negative = true;
};

struct ErrorModel {
  Index rows = 0;                     ///< The number of held-out rows.
  std::vector<TargetErrors> targets;  ///< It is empty if the model gives no intervals.
};

/// `whole` is the model. If the parts are its members' folds, they are in the members' order.
ErrorModel fit_error_model(const Networks& whole, std::span<const SamplePart> held_out,
                           const Dataset& train);

Json error_model_json(const ErrorModel& errors);
ErrorModel read_error_model(const JsonNode& node, const Preprocessor& preprocessor);

/// Gives intervals at one level.
class IntervalPredictor {
 public:
  /// Throws if the model can't give this level. `errors` must outlive this object.
  IntervalPredictor(const ErrorModel& errors, Task task, double level);

  /// Appends the intervals of some predictions, whose encoded inputs are contiguous on the CPU.
  void append(Intervals& intervals, const Predictions& predictions, ConstView inputs) const;

 private:
  const ErrorModel& errors_;
  std::vector<double> quantiles_;  ///< It has one for each target.
};

}  // namespace matchstick::detail
