#pragma once

#include "kernels/src/formulas/update_rules.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// Only a step in `Mixed` precision has a rounded copy or a loss scale.
template <class Rule, bool Mixed>
struct UpdateFunctor {
  Rule rule;
  float weight_decay;
  UpdateOperands at;
  Codec<Half> codec{at.rounded.scalar};

  MATCHSTICK_HD Parameter load(Index /*row*/, Index i) const {
    return {at.parameters[i], at.gradients[i], at.first_moments[i],
            Rule::has_second_moment ? at.second_moments[i] : 0, i < at.decayed ? weight_decay : 0};
  }

  MATCHSTICK_HD void store(Index /*row*/, Index i, Parameter parameter) const {
    if (Mixed && at.scaling) {
      const LossScale scale = at.scaling.scale();
      if (scale.skips(parameter.gradient)) return at.scaling.report(scale.after_overflow());
      parameter.gradient *= scale.inverse(at.scaling.rows);
    }
    rule(parameter, *at.state);
    at.parameters[i] = parameter.value;
    at.first_moments[i] = parameter.first_moment;
    if constexpr (Rule::has_second_moment) at.second_moments[i] = parameter.second_moment;
    if (Mixed && at.rounded.data != nullptr)
      static_cast<Half*>(at.rounded.data)[i] = codec.encode(parameter.value);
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
    if (!operands.rounded.empty() || operands.scaling) {
      Loops::template each<2>(stream, 1, operands.count,
                              UpdateFunctor<Rule, true>{typed, decay, operands});
    } else {
      Loops::template each<2>(stream, 1, operands.count,
                              UpdateFunctor<Rule, false>{typed, decay, operands});
    }
  }
};

struct ClipCall {
  float* gradients;
  Index count;
  const float* squared_norm;
  float limit;
  StepScaling scaling;

  MATCHSTICK_HD float load(Index /*row*/, Index i) const { return gradients[i]; }
  MATCHSTICK_HD void store(Index /*row*/, Index i, float gradient) const {
    const float inverse = scaling ? scaling.scale().inverse(scaling.rows) : 1;
    gradients[i] = clipped_by_norm(gradient, *squared_norm * inverse * inverse, limit);
  }

  template <class Loops>
  void run(Stream& stream) const {
    Loops::template each<4>(stream, 1, count, *this);
  }
};

}  // namespace matchstick::detail
