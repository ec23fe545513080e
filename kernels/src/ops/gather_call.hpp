#pragma once

#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

template <class Out, class In>
struct GatherFunctor {
  Out* out;
  Index out_pitch;
  const In* from;
  Index from_pitch;
  const std::int32_t* order;
  Codec<Out> codec;

  MATCHSTICK_HD In load(Index row, Index column) const {
    return from[order[row] * from_pitch + column];
  }
  MATCHSTICK_HD void store(Index row, Index column, In value) const {
    out[row * out_pitch + column] = codec.encode(value);
  }
};

struct GatherCall {
  View out;
  ConstView from;
  ConstView order;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(TypeList<float, std::int32_t, Half>(), out.scalar, [&]<class Out>() {
      using In = Arithmetic<Out>;
      const GatherFunctor<Out, In> functor{static_cast<Out*>(out.data),
                                           out.row_stride,
                                           static_cast<const In*>(from.data),
                                           from.row_stride,
                                           static_cast<const std::int32_t*>(order.data),
                                           Codec<Out>(out.scalar)};
      Loops::template each<4>(stream, out.rows, out.columns, functor);
    });
  }
};

}  // namespace matchstick::detail
