#pragma once

#include "kernels/src/operations/launch.hpp"
#include "kernels/src/operations/update.hpp"

namespace matchstick::detail {

struct Parameter {
  float value;
  float gradient;
  float first_moment;
  float second_moment;
  float weight_decay;
};

/// The moments of a dead unit shrink for ever, and subnormal numbers are very slow on CPUs.
MATCHSTICK_HD float flush_tiny(float value) { return std::abs(value) < 1e-30F ? 0 : value; }

struct Sgd {
  static constexpr bool has_second_moment = false;
  float momentum;
  float look_ahead;  ///< 1 for Nesterov's form, else 0

  explicit Sgd(const UpdateRule& rule)
      : momentum(static_cast<float>(rule.beta1)), look_ahead(rule.nesterov ? 1 : 0) {}

  MATCHSTICK_HD void operator()(Parameter& p, const StepState& state) const {
    const float gradient = p.gradient + p.weight_decay * p.value;
    p.first_moment = flush_tiny(momentum * p.first_moment + gradient);
    const float ahead = gradient + momentum * p.first_moment;
    p.value -= state.learning_rate * (look_ahead != 0 ? ahead : p.first_moment);
  }
};

struct Adam {
  static constexpr bool has_second_moment = true;
  float first_rate;   ///< 1 - beta1
  float second_rate;  ///< 1 - beta2
  float epsilon;
  float decoupled;  ///< 1 for AdamW, whose decay goes round the moments, else 0

  explicit Adam(const UpdateRule& rule)
      : first_rate(static_cast<float>(1 - rule.beta1)),
        second_rate(static_cast<float>(1 - rule.beta2)),
        epsilon(static_cast<float>(rule.epsilon)),
        decoupled(rule.kind == UpdateRule::Kind::adamw ? 1 : 0) {}

  MATCHSTICK_HD void operator()(Parameter& p, const StepState& state) const {
    const float decay = p.weight_decay * p.value;
    const float gradient = p.gradient + (1 - decoupled) * decay;
    p.first_moment = flush_tiny(p.first_moment + first_rate * (gradient - p.first_moment));
    p.second_moment =
        flush_tiny(p.second_moment + second_rate * (gradient * gradient - p.second_moment));
    const float direction = state.first_correction * p.first_moment /
                            (state.second_correction * std::sqrt(p.second_moment) + epsilon);
    p.value -= state.learning_rate * (direction + decoupled * decay);
  }
};

template <class Rule, bool Rounds>
struct UpdateJob {
  Rule rule;
  float weight_decay;
  UpdateOperands at;

  MATCHSTICK_HD Parameter load(Index /*row*/, Index i) const {
    return {at.parameters[i], at.gradients[i], at.first_moments[i],
            Rule::has_second_moment ? at.second_moments[i] : 0, i < at.decayed ? weight_decay : 0};
  }

  MATCHSTICK_HD void store(Index /*row*/, Index i, Parameter parameter) const {
    rule(parameter, *at.state);
    at.parameters[i] = parameter.value;
    at.first_moments[i] = parameter.first_moment;
    if constexpr (Rule::has_second_moment) at.second_moments[i] = parameter.second_moment;
    if constexpr (Rounds) at.rounded[i] = BFloat16(parameter.value);
  }
};

struct UpdateCall {
  const UpdateRule& rule;
  const UpdateOperands& operands;

  template <class Loops>
  void run(Stream& stream) const {
    if (rule.kind == UpdateRule::Kind::sgd) {
      run_rule<Loops>(stream, Sgd(rule));
    } else {
      run_rule<Loops>(stream, Adam(rule));
    }
  }

  template <class Loops, class Rule>
  void run_rule(Stream& stream, const Rule& typed) const {
    const auto decay = static_cast<float>(rule.weight_decay);
    if (operands.rounded != nullptr) {
      Loops::template each<2>(stream, 1, operands.count,
                              UpdateJob<Rule, true>{typed, decay, operands});
    } else {
      Loops::template each<2>(stream, 1, operands.count,
                              UpdateJob<Rule, false>{typed, decay, operands});
    }
  }
};

/// The states travel as the kernel's arguments, so the host needn't keep them until it runs.
struct StoreStatesJob {
  StepState* to;
  Index count;
  StepState states[max_step_states];

  MATCHSTICK_HD StepState load(Index /*row*/, Index i) const { return states[i]; }
  MATCHSTICK_HD void store(Index /*row*/, Index i, const StepState& state) const { to[i] = state; }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<1>(stream, 1, count, *this);
  }
};

}  // namespace matchstick::detail
