#pragma once

#include "kernels/src/formulas/update_rules.hpp"
#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

template <class Rule, bool Rounds>
struct UpdateFunctor {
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
                              UpdateFunctor<Rule, true>{typed, decay, operands});
    } else {
      Loops::template each<2>(stream, 1, operands.count,
                              UpdateFunctor<Rule, false>{typed, decay, operands});
    }
  }
};

}  // namespace matchstick::detail
