#pragma once

// The optimizers' formulas, for every device and engine.

#include <cmath>

#include "kernels/internal/scalars.hpp"
#include "kernels/internal/update.hpp"
#include "kernels/src/formulas/quick_math.hpp"

namespace matchstick::detail {

struct Parameter {
  float value;
  float gradient;
  float first_moment;
  float second_moment;
  float weight_decay;
};

/// Limits a value's magnitude. NaN stays NaN.
MATCHSTICK_HD float clipped(float value, float limit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
  asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
  return value;
#else
  const float raised = value < -limit ? -limit : value;  // Nested, these take a CPU 7 instructions.
  return raised > limit ? limit : raised;
#endif
}

/// Scales one element of a gradient as PyTorch's `clip_grad_norm_` does.
MATCHSTICK_HD float clipped_by_norm(float gradient, float squared_norm, float limit) {
  const float factor = limit / (std::sqrt(squared_norm) + 1e-6F);
  // A norm that overflows must give NaN, and not pass for a gradient of 0. The padding and the
  // frozen parameters, which no backward pass writes again, must stay 0.
  return gradient == 0 ? 0 : gradient * (factor < 1 ? factor : 1) + 0 * squared_norm;
}

struct Sgd {
  static constexpr bool has_second_moment = false;
  float momentum;
  float look_ahead;  ///< 1 for Nesterov's form, else 0
  float clip_value;
  float learning_rate;

  explicit Sgd(const UpdateRule& rule)
      : momentum(static_cast<float>(rule.beta1)),
        look_ahead(rule.nesterov ? 1 : 0),
        clip_value(static_cast<float>(rule.clip_value)),
        learning_rate(static_cast<float>(rule.learning_rate)) {}

  MATCHSTICK_HD void operator()(Parameter& p, const StepState& state) const {
    const float gradient = clipped(p.gradient, clip_value) + p.weight_decay * p.value;
    p.first_moment = flush_tiny(momentum * p.first_moment + gradient);
    const float ahead = gradient + momentum * p.first_moment;
    p.value -= learning_rate * state.rate_share * (look_ahead != 0 ? ahead : p.first_moment);
  }
};

struct Adam {
  static constexpr bool has_second_moment = true;
  float first_rate;   ///< 1 - beta1
  float second_rate;  ///< 1 - beta2
  float epsilon;
  float decoupled;  ///< 1 for AdamW, whose decay goes round the moments, else 0
  float clip_value;
  float learning_rate;

  explicit Adam(const UpdateRule& rule)
      : first_rate(static_cast<float>(1 - rule.beta1)),
        second_rate(static_cast<float>(1 - rule.beta2)),
        epsilon(static_cast<float>(rule.epsilon)),
        decoupled(rule.kind == UpdateRule::Kind::adamw ? 1 : 0),
        clip_value(static_cast<float>(rule.clip_value)),
        learning_rate(static_cast<float>(rule.learning_rate)) {}

  MATCHSTICK_HD void operator()(Parameter& p, const StepState& state) const {
    const float decay = p.weight_decay * p.value;
    const float gradient = clipped(p.gradient, clip_value) + (1 - decoupled) * decay;
    p.first_moment = flush_tiny(p.first_moment + first_rate * (gradient - p.first_moment));
    p.second_moment =
        flush_tiny(p.second_moment + second_rate * (gradient * gradient - p.second_moment));
    const float direction =
        quotient(state.first_correction * p.first_moment,
                 state.second_correction * std::sqrt(p.second_moment) + epsilon);
    p.value -= learning_rate * state.rate_share * (direction + decoupled * decay);
  }
};

}  // namespace matchstick::detail
