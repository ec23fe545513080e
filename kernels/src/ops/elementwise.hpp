#pragma once

// This header turns a formula into an element-wise operation on both devices. A formula is a
// functor with a list of the `Types` that it takes.

#include <matchstick/kernels/detail/map_plan.hpp>
#include <matchstick/kernels/detail/operation.hpp>

#include "kernels/internal/checks.hpp"
#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

/// Returns the number of operands that a formula takes.
template <class Formula, class... Operands>
constexpr std::size_t arity() {
  if constexpr (std::is_invocable_v<const Formula&, Operands...>) {
    return sizeof...(Operands);
  } else {
    return arity<Formula, float, Operands...>();
  }
}

template <class Formula>
struct MapCall {
  const Formula& formula;
  const MapPlan& plan;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(typename Formula::Types(), plan.out.scalar, [&]<class T>() {
      Loops::template map<T, T, arity<Formula>()>(stream, plan, formula);
    });
  }
};

#ifdef __CUDACC__

#define MATCHSTICK_PASTE(a, b) a##b
#define MATCHSTICK_NUMBERED(name, number) MATCHSTICK_PASTE(name, number)
/// Compiles a formula: under nvcc for the GPU, and otherwise for the CPU.
#define MATCHSTICK_COMPILE(...) \
  static const CudaKernels<MapCall<__VA_ARGS__>> MATCHSTICK_NUMBERED(kernels_, __COUNTER__)

#else

/// Runs a formula that carries settings of its own.
template <class Formula>
void apply(const Formula& formula, std::string_view signature, Stream& stream, View out,
           std::initializer_list<Operand> inputs) {
  if (!includes(typename Formula::Types(), out.scalar)) {
    Checks(signature).reject_scalar(0, out.scalar);
  }
  launch(stream, MapCall<Formula>{formula, plan_map(signature, stream, out, out.scalar, inputs)});
}

template <class Formula>
void apply(std::string_view signature, Stream& stream, View out,
           std::initializer_list<Operand> inputs) {
  apply(Formula(), signature, stream, out, inputs);
}

#define MATCHSTICK_COMPILE(...) \
  template void apply<__VA_ARGS__>(std::string_view, Stream&, View, std::initializer_list<Operand>)

#endif

/// Defines and compiles a formula that is one expression of operands of type T.
#define MATCHSTICK_FORMULA(Name, TypesTaken, operands, expression) \
  struct Name {                                                    \
    using Types = TypesTaken;                                      \
    template <class T>                                             \
    MATCHSTICK_HD T operator() operands const {                    \
      return expression;                                           \
    }                                                              \
  };                                                               \
  MATCHSTICK_COMPILE(Name)

}  // namespace matchstick::detail
