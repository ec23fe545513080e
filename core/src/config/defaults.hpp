#pragma once

// The options of optimizers, schedules and training, and the default recipe. Layers and losses
// declare their own.

#include "layers/internal/options.hpp"

namespace matchstick::detail {

/// With PyTorch's defaults.
const Catalog& optimizer_catalog();
const Catalog& schedule_catalog();
const std::vector<Option>& training_options();

/// What a block that is absent, or has no type, starts from.
namespace recipe {

Spec optimizer();
/// Its `warmup_steps` is absent, and becomes `warmup_share` of the steps.
Spec schedule();
/// For a network that ends in its last dense layer.
std::vector<Spec> layers();

inline constexpr double warmup_share = 0.05;
inline constexpr Index batch_size = 256;  ///< or less, so that the last batch is nearly as full
inline constexpr Index epochs = 40;
inline constexpr Index min_steps = 2000;

/// A column gets bins if it has this many rows for each of its values.
inline constexpr Index rows_per_binned_value = 10;
inline constexpr Index max_bins = 128;  ///< for one column
inline constexpr Index max_width_with_bins = 512;

}  // namespace recipe
}  // namespace matchstick::detail
