#pragma once

#include "kernels/src/formulas/losses/binary_cross_entropy.hpp"
#include "kernels/src/formulas/losses/cross_entropy.hpp"
#include "kernels/src/formulas/losses/custom_error.hpp"
#include "kernels/src/formulas/losses/huber.hpp"
#include "kernels/src/formulas/losses/mae.hpp"
#include "kernels/src/formulas/losses/mse.hpp"

namespace matchstick::detail::loss {

/// The registry. Naming a loss here makes it available to configs, on every engine. Kernels try the
/// losses in this order, so the common ones come first.
///
/// A loss that is a mean over the outputs has `value` and `derivative` for one output. Any other
/// has `row`, which is called as `RowLoss` is.
template <class T>
using All = std::tuple<CrossEntropy<T>, SquaredError<T>, BinaryCrossEntropy<T>, AbsoluteError<T>,
                       Huber<T>, CustomError<T>>;

}  // namespace matchstick::detail::loss
