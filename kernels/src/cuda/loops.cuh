#pragma once

// The four shapes of work on the GPU. ops/launch.hpp describes them.

#include <matchstick/kernels/detail/map_cuda.cuh>

#include "kernels/src/cuda/reduce.cuh"
#include "kernels/src/cuda/teams.cuh"

namespace matchstick::detail {

struct CudaLoops {
  /// Each thread adds few terms, and a tree adds the rest.
  template <class T>
  using Sum = Arithmetic<T>;

  template <class Out, class In, std::size_t Inputs, class Functor>
  static void map(Stream& stream, const MapPlan& plan, const Functor& functor) {
    map_on_cuda<Out, In>(stream, plan, functor, std::make_index_sequence<Inputs>());
  }

  template <int Batch, class Job>
  static void each(Stream& stream, Index rows, Index columns, const Job& job) {
    each_on_cuda<Batch>(stream, rows, columns, job);
  }

  template <int Slots = 0, class Job>
  static void rows(Stream& stream, ConstView like, const Job& job) {
    rows_on_cuda<Slots>(stream, like, job);
  }

  template <class Reduction>
  static void reduce(Stream& stream, ConstView like, const Reduction& reduction) {
    reduce_on_cuda(stream, like, reduction);
  }
};

}  // namespace matchstick::detail
