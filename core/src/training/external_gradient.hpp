#pragma once

#include "core/src/training/update_guard.hpp"

namespace matchstick::detail {

/// Trains a lone network on gradients that the caller computes. The views are float32 or float64,
/// and may be on the CPU or on the learner's device.
class ExternalGradient {
 public:
  /// The learner must outlive it.
  explicit ExternalGradient(Learner& learner);

  /// These three are as in `Trainer`.
  void forward(ConstView inputs, View outputs);
  void backward(ConstView output_gradient, View input_gradient);
  void update(UpdateGuard& guard);

  /// Whether `backward` has left gradients that `update` has not applied.
  bool has_gradients() const { return has_gradients_; }
  /// Makes the last `forward` and any such gradients void.
  void reset();

 private:
  Learner& learner_;
  Stream& stream_ = learner_.stream();
  Network network_;
  Network::Padded inputs_;
  Buffer gradient_sum_ = learner_.parameters().zeros_like(Scalar::float32);
  Buffer state_{stream_.device(), Scalar::int32, 1, sizeof(StepState) / sizeof(std::int32_t)};
  std::optional<Batch> batch_;  ///< That of the last `forward`.
  Index step_of_batch_ = 0;
  bool has_gradients_ = false;
};

}  // namespace matchstick::detail
