#pragma once

#include "core/src/engine/schedule.hpp"
#include "kernels/internal/loss_scale.hpp"
#include "kernels/internal/update.hpp"
#include "layers/internal/network.hpp"

namespace matchstick::detail {

/// The buffers in the parameters' layout that an update takes from an engine.
struct UpdateBuffers {
  View gradients;
  View rounded = {};  ///< It gets a 16-bit copy of the new parameters, unless it is empty.
};

/// Holds an update rule with its schedule, its step count and its moments. Members may differ in
/// their learning rate and weight decay.
class Optimizer {
 public:
  /// The parameters must outlive it. There is a spec for each of their members.
  Optimizer(const std::vector<Spec>& specs, const Schedule& schedule, Parameters& parameters);

  Index steps_taken() const { return steps_taken_; }
  void go_to_step(Index steps_taken) { steps_taken_ = steps_taken; }
  /// Whether the learning rate has reached 0 for good.
  bool schedule_has_ended() const { return schedule_.has_ended(steps_taken_); }
  Schedule& schedule() { return schedule_; }
  const UpdateRule& rule(Index member) const { return rules_[member]; }
  bool decays_biases() const { return decay_biases_; }
  View first_moments() { return first_moments_.view(); }
  /// The view is empty for SGD.
  View second_moments() { return second_moments_.view(); }
  /// Gives the state of a member's loss scale, on the device. Only fp16 steps use it.
  GradientPeaks* gradient_peaks(Index member) {
    return static_cast<GradientPeaks*>(gradient_peaks_.view().data) + member;
  }
  /// Waits for the peak that the member's next step will use.
  float gradient_peak(Stream& stream, Index member);
  void set_gradient_peak(Stream& stream, Index member, float peak);
  double learning_rate(Index member, Index step) const {
    return rules_[member].learning_rate * rate_factor_ * schedule_(step);
  }
  /// What the first member's learning rate is multiplied by, beside the schedule.
  double rate_factor() const { return rate_factor_; }
  void set_rate_factor(double factor) { rate_factor_ = factor; }
  bool clips_norm() const { return clip_norm_.has_value(); }
  /// Applies `clip_norm` to a whole gradient, if the config has it.
  void clip(Stream& stream, View gradients, const StepScaling& scaling = {});
  /// Counts one more step, and gives what the device needs to know of it.
  StepState next_step();
  /// Updates one node of the first member. `state` is on the device.
  void update(Stream& stream, const UpdateBuffers& buffers, std::size_t node,
              const StepState* state, const StepScaling& scaling = {});

 private:
  Parameters& parameters_;
  std::vector<UpdateRule> rules_;
  Schedule schedule_;
  bool decay_biases_;
  Buffer first_moments_;
  Buffer second_moments_;
  Buffer gradient_peaks_;
  std::optional<double> clip_norm_;
  Buffer squared_norm_;
  double rate_factor_ = 1;
  Index steps_taken_ = 0;
};

}  // namespace matchstick::detail
