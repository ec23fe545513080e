#pragma once

#include <matchstick/kernels/detail/map_plan.hpp>

#include "kernels/src/ops/launch.hpp"

namespace matchstick::detail {

template <class Out>
struct Cast {
  template <class T>
  MATCHSTICK_HD Arithmetic<Out> operator()(T a) const {
    if constexpr (std::is_integral_v<Out> && !std::is_integral_v<T>) {
      if (a != a) return 0;
      if (a >= T(0x1p31)) return INT32_MAX;
      if (a <= T(-0x1p31)) return INT32_MIN;
    }
    return static_cast<Arithmetic<Out>>(a);
  }
};

/// The call behind `fill`, `copy` and `convert`.
struct ConvertCall {
  const MapPlan& plan;

  template <class Loops>
  void run(Stream& stream) const {
    with_scalar(AllScalars(), plan.out.scalar, [&]<class Out>() {
      with_scalar(AllScalars(), plan.input_scalar,
                  [&]<class In>() { Loops::template map<Out, In, 1>(stream, plan, Cast<Out>()); });
    });
  }
};

}  // namespace matchstick::detail
