#pragma once

#include "kernels/src/formulas/losses/binary_cross_entropy.hpp"
#include "kernels/src/formulas/losses/cross_entropy.hpp"
#include "kernels/src/formulas/losses/custom_error.hpp"
#include "kernels/src/formulas/losses/huber.hpp"
#include "kernels/src/formulas/losses/mae.hpp"
#include "kernels/src/formulas/losses/mse.hpp"
#include "kernels/src/formulas/losses/poisson.hpp"
#include "kernels/src/formulas/losses/quantile.hpp"
#include "kernels/src/formulas/losses/relative_mse.hpp"

namespace matchstick::detail::loss {

/// The registry. Naming a loss here makes it available to configs, on every engine. Kernels try the
/// losses in this order, so the common ones come first.
///
/// A loss that is a mean over the outputs has `value` and `derivative` for one output. Any other
/// has `row`, which is called as `RowLoss` is.
template <class T>
using OneOutputPerTarget =
    std::tuple<CrossEntropy<T>, SquaredError<T>, BinaryCrossEntropy<T>, AbsoluteError<T>, Huber<T>,
               CustomError<T>, Poisson<T>, RelativeSquaredError<T>>;

/// The fused GPU kernels hold each output beside its own target, so they lack those that follow.
template <class T>
using All = decltype(std::tuple_cat(std::declval<OneOutputPerTarget<T>>(),
                                    std::declval<std::tuple<Quantile<T>>>()));

}  // namespace matchstick::detail::loss
