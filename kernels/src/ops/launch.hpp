#pragma once

// How one description of an operation runs on both devices.
//
// An operation is a *call*: a struct that holds its checked arguments and has
//
//     template <class Loops> void run(Stream&) const;
//
// which hands a functor to one of the four shapes of work that `CpuLoops` and `CudaLoops` offer:
//
//   map<Out, In, N>(stream, plan, f)    out = f(in...), element by element
//   each<Batch>(stream, rows, columns, job)
//                                       job.store(row, column, job.load(row, column))
//   rows<Slots>(stream, like, job)      job(team, row), where the team has each(), sum() and max()
//                                       over the row's columns, and keep() to read them only once
//   reduce(stream, like, reduction)     identity(), load(row, column), combine(a, b) and
//                                       store(row, total)
//
// `like` is a view that gives the shape and the direction of memory. The C++ compiler builds the
// CPU's half where `launch` is called. A file in cuda/ builds the GPU's half by naming the call in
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

/// An object of this type compiles these calls for the GPU and offers them to `launch`.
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
