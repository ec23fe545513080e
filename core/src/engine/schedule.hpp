#pragma once

#include <matchstick/layers/spec.hpp>

namespace matchstick::detail {

/// Gives the share of the learning rate that each step gets.
class Schedule {
 public:
  Schedule(const Spec& spec, Index steps, double steps_per_epoch);

  /// `step` counts from 0.
  double operator()(Index step) const;
  /// Whether the rate has reached 0 for good.
  bool has_ended(Index step) const { return cosine_ && step - start_ >= steps_; }
  Index start() const { return start_; }
  /// Makes a schedule that has an end start again at this step.
  void restart_at(Index step) { start_ = cosine_ ? step : 0; }

 private:
  bool cosine_;
  Index start_ = 0;
  Index steps_;
  Index warmup_steps_;
  double gamma_ = 1;
  double steps_per_drop_ = 1;
};

}  // namespace matchstick::detail
