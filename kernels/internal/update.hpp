#pragma once

// The optimizers' update of float32 parameters.

#include <cmath>
#include <matchstick/kernels/stream.hpp>

#include "kernels/internal/loss_scale.hpp"

namespace matchstick::detail {

/// What changes from step to step. It lies in the device's memory, so that one CUDA graph serves
/// any step.
struct StepState {
  std::uint32_t step;
  float rate_share;         ///< of the learning rate, by the schedule
  float first_correction;   ///< Adam's 1 / (1 - beta1^t)
  float second_correction;  ///< Adam's 1 / sqrt(1 - beta2^t)
};

/// PyTorch's SGD, Adam and AdamW.
struct UpdateRule {
  enum class Kind : std::uint8_t { sgd, adam, adamw };
  Kind kind = Kind::sgd;
  double beta1 = 0;  ///< for SGD, the momentum
  double beta2 = 0;
  double epsilon = 0;
  double weight_decay = 0;
  bool nesterov = false;
  double learning_rate = 0;
  double clip_value = INFINITY;  ///< limits each element of the gradient, before the decay
};

/// Matching stretches of the flat buffers, on the stream's device.
struct UpdateOperands {
  float* parameters;
  const float* gradients;
  float* first_moments;
  float* second_moments;  ///< unused by SGD
  Index count;
  Index decayed;  ///< weight decay applies to this many, from the start
  const StepState* state;
  View rounded = {};  ///< a 16-bit row that gets a copy of the new parameters, unless it is empty
  StepScaling scaling = {};  ///< how the gradients are scaled, which needs `rounded`
};

void update_parameters(Stream& stream, const UpdateRule& rule, const UpdateOperands& operands);

/// Scales a float32 row of gradients down, if need be, so that its unscaled norm is at most
/// `limit`. `scratch` is one float32 on the stream's device.
void clip_norm(Stream& stream, View gradients, double limit, View scratch,
               const StepScaling& scaling);

}  // namespace matchstick::detail
