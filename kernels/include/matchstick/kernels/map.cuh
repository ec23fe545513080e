#pragma once

// This is the only public header that needs nvcc. Lambdas need its --extended-lambda flag.

#include <matchstick/kernels/detail/map_cpu.hpp>
#include <matchstick/kernels/detail/map_cuda.cuh>

namespace matchstick::ops {

/// Sets each element of `out` to `functor` of the inputs' elements, in one fused kernel or loop.
/// `out` holds `Out`, the inputs (up to 8 `Operand`s) hold `In`, and the functor is
/// `__host__ __device__`.
template <Element Out, Element In = Out, class Functor, class... Inputs>
void map(Stream& stream, const Functor& functor, View out, const Inputs&... inputs) {
  static_assert(sizeof...(Inputs) >= 1 && sizeof...(Inputs) <= detail::max_map_inputs);
  if (out.scalar != scalar_of<Out>) {
    throw InputError("map: out holds " + std::string(name_of(out.scalar)) + ", not " +
                     std::string(name_of(scalar_of<Out>)));
  }
  const detail::MapPlan plan = detail::plan_map(
      "map(out, input 1, input 2, input 3, input 4, input 5, input 6, input 7, input 8)", stream,
      out, scalar_of<In>, {Operand(inputs)...});
  if (stream.device().is_cuda()) {
    detail::map_on_cuda<Out, In>(stream, plan, functor, std::index_sequence_for<Inputs...>());
  } else {
    detail::map_on_cpu<Out, In>(stream, plan, functor, std::index_sequence_for<Inputs...>());
  }
}

}  // namespace matchstick::ops
