#pragma once

// A small model of how large a regression's error is on each row, as a product of steps.

#include <matchstick/kernels/scalar.hpp>
#include <span>
#include <vector>

namespace matchstick::detail {

/// The errors are exp(`rise`) times as large where a feature is above `cut`.
struct ScaleStep {
  Index feature = 0;
  double cut = 0;
  double rise = 0;
};

/// `value_of` gives a row's value of a feature.
template <class ValueOf>
double log_scale(std::span<const ScaleStep> steps, const ValueOf& value_of) {
  double sum = 0;
  for (const ScaleStep& step : steps) sum += value_of(step.feature) > step.cut ? step.rise : 0;
  return sum;
}

struct ErrorScale {
  std::vector<ScaleStep> steps;
  /// Each row's scale, by steps that were fitted without it.
  std::vector<double> scales;
};

/// Fits steps to absolute errors, by gradient boosting on about `most_rows` of them. Each feature
/// has a value for each error. There are no steps if the errors' sizes follow no feature.
ErrorScale fit_error_scale(std::span<const std::vector<double>> features,
                           std::span<const double> errors, Index most_rows);

}  // namespace matchstick::detail
