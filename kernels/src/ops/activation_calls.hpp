#pragma once

#include "kernels/internal/activation.hpp"
#include "kernels/src/ops/elementwise.hpp"

namespace matchstick::detail {

template <class Activation>
struct ValueOf {
  using Types = Floats;
  double setting;

  template <class T>
  MATCHSTICK_HD T operator()(T x) const {
    return activation_value<Activation>(x, setting);
  }
};

template <class Activation>
struct DerivativeOf {
  using Types = Floats;
  double setting;

  template <class T>
  MATCHSTICK_HD T operator()(T x) const {
    return activation_derivative<Activation>(x, setting);
  }
};

template <class Activation>
struct BackwardOf {
  using Types = Floats;
  double setting;

  template <class T>
  MATCHSTICK_HD T operator()(T x, T gradient) const {
    return gradient * activation_derivative<Activation>(x, setting);
  }
};

/// Maps one of the three functors above, for an activation that is chosen at run time.
template <template <class> class Functor>
struct ActivationCall {
  const ActivationFormula& formula;
  const MapPlan& plan;

  template <class Loops>
  void run(Stream& stream) const {
    with_activation(formula, [&]<class Activation>() {
      const Functor<Activation> functor{formula.setting};
      MapCall<Functor<Activation>>{functor, plan}.template run<Loops>(stream);
    });
  }
};

#ifndef __CUDACC__
template <template <class> class Functor>
void map_activation(const ActivationFormula& formula, std::string_view signature, Stream& stream,
                    View out, std::initializer_list<Operand> inputs) {
  if (!includes(Floats(), out.scalar)) Checks(signature).reject_scalar(0, out.scalar);
  launch(stream,
         ActivationCall<Functor>{formula, plan_map(signature, stream, out, out.scalar, inputs)});
}
#endif

}  // namespace matchstick::detail
