#pragma once

// Element-wise operations on the CPU. `map_chunks` cuts any operands into contiguous chunks, so
// each formula is compiled into just one vectorised loop.

#include <cmath>
#include <matchstick/kernels/detail/map_plan.hpp>
#include <utility>

namespace matchstick::detail {

#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
template <class Loop>
__attribute__((target("avx2,fma"), flatten)) void run_with_avx2(const Loop& loop) {
  loop();
}

/// Runs `loop`, compiled for AVX2 if the processor has it.
template <class Loop>
__attribute__((flatten)) void vectorized(const Loop& loop) {
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    run_with_avx2(loop);
  } else {
    loop();
  }
}
#else
template <class Loop>
void vectorized(const Loop& loop) {
  loop();
}
#endif

/// Computes `count` adjacent outputs from as many adjacent values of each input.
using ChunkFunction = void (*)(const MapPlan& plan, const void* functor, void* out,
                               const void* const* inputs, int count);

void map_chunks(Stream& stream, const MapPlan& plan, const void* functor, ChunkFunction function);

template <class Out, class In, class Functor, std::size_t... I>
void map_chunk(const MapPlan& plan, const void* erased, void* out, const void* const* inputs,
               int count) {
  const Codec<Out> out_codec(plan.out.scalar);
  const Codec<In> in_codec(plan.input_scalar);
  vectorized([=] {
    const Functor functor = *static_cast<const Functor*>(erased);
    const std::array<const In*, sizeof...(I)> in{static_cast<const In*>(inputs[I])...};
    Out* const results = static_cast<Out*>(out);
#ifdef __CUDACC__
#pragma GCC ivdep
#else
#pragma omp simd
#endif
    for (int i = 0; i < count; ++i) {
      results[i] =
          out_codec.encode(static_cast<Arithmetic<Out>>(functor(in_codec.decode(in[I][i])...)));
    }
  });
}

template <class Out, class In, class Functor, std::size_t... I>
void map_on_cpu(Stream& stream, const MapPlan& plan, const Functor& functor,
                std::index_sequence<I...> /*inputs*/) {
  map_chunks(stream, plan, &functor, map_chunk<Out, In, Functor, I...>);
}

}  // namespace matchstick::detail
