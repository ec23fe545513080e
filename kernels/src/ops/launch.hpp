#pragma once

// An operation is written once and runs on both devices. It is a *call*, which is a struct that
// holds the checked arguments and has this member:
//
//     template <class Loops> void run(Stream&) const;
//
// `run` passes a functor to one of the four kinds of loop that `CpuLoops` and `CudaLoops` offer:
//
//   map<Out, In, N>(stream, plan, f)
//       sets out = f(in...) for each element.
//   each<Batch>(stream, rows, columns, f)
//       calls f.store(row, column, f.load(row, column)) for each position.
//   rows<Slots>(stream, like, f)
//       calls f(group, row) for each row. `group` is the thread group that shares the row. Its
//       each(), sum() and max() go over the row's columns, and keep() holds values in registers.
//   reduce(stream, like, f)
//       reduces each row with f.identity(), f.load(row, column), f.combine(a, b) and
//       f.store(row, total).
//
// `like` is a view that gives the loop its shape and memory layout. The C++ compiler builds the CPU
// form where `launch` is called. A file in cuda/ builds the GPU form by naming the call in
// `CudaKernels`, so the libraries above this one don't change when CUDA is left out.

#include <matchstick/kernels/error.hpp>
#include <matchstick/kernels/stream.hpp>

#ifdef __CUDACC__
#include "kernels/src/cuda/loops.cuh"
#else
#include "kernels/src/cpu/loops.hpp"
#endif

namespace matchstick::detail {

template <class Call>
inline void (*cuda_kernel)(Stream&, const Call&) = nullptr;

#ifdef __CUDACC__

/// An object of this type compiles these calls for the GPU and registers them for `launch`.
template <class... Calls>
struct CudaKernels {
  CudaKernels() { ((cuda_kernel<Calls> = run<Calls>), ...); }

  template <class Call>
  static void run(Stream& stream, const Call& call) {
    call.template run<CudaLoops>(stream);
  }
};

#else

template <class Call>
void launch(Stream& stream, const Call& call) {
  if (!stream.device().is_cuda()) {
    call.template run<CpuLoops>(stream);
  } else if (cuda_kernel<Call> != nullptr) {
    cuda_kernel<Call>(stream, call);
  } else {
    throw Error("this operation's GPU kernel is not linked; link matchstick::kernels");
  }
}

#endif

}  // namespace matchstick::detail
