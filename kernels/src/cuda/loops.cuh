#pragma once

// The GPU's versions of the four kinds of loop that ops/launch.hpp describes.

#include <matchstick/kernels/detail/map_cuda.cuh>

#include "kernels/src/cuda/reduce.cuh"
#include "kernels/src/cuda/thread_groups.cuh"

namespace matchstick::detail {

struct CudaLoops {
  /// A sum needs no wider type, because each thread adds few terms and a tree adds the rest.
  template <class T>
  using Sum = Arithmetic<T>;

  template <class Out, class In, std::size_t Inputs, class Functor>
  static void map(Stream& stream, const MapPlan& plan, const Functor& functor) {
    map_on_cuda<Out, In>(stream, plan, functor, std::make_index_sequence<Inputs>());
  }

  template <int Batch, class Functor>
  static void each(Stream& stream, Index rows, Index columns, const Functor& functor) {
    each_on_cuda<Batch>(stream, rows, columns, functor);
  }

  template <int Slots = 0, class Functor>
  static void rows(Stream& stream, ConstView like, const Functor& functor) {
    rows_on_cuda<Slots>(stream, like, functor);
  }

  template <class Reduction>
  static void reduce(Stream& stream, ConstView like, const Reduction& reduction) {
    reduce_on_cuda(stream, like, reduction);
  }
};

}  // namespace matchstick::detail
