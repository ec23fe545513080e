#pragma once

// The default recipe. A block of a config starts from it if the block is absent or has no type.

#include <matchstick/layers/spec.hpp>

namespace matchstick::detail::recipe {

Spec optimizer();
/// It has no `warmup_steps`. Planning sets them to `warmup_share` of all the steps.
Spec schedule();
/// The list ends in a dense layer. Planning adds the activation that the loss needs.
std::vector<Spec> layers(bool has_dropout = true);

inline constexpr double warmup_share = 0.05;
/// Planning lowers it, so that the last batch of an epoch is nearly as full as the others.
inline constexpr Index batch_size = 256;
inline constexpr Index epochs = 40;
inline constexpr Index min_steps = 2000;

/// A column gets bins if it has this many rows for each of its values.
inline constexpr Index rows_per_binned_value = 10;
inline constexpr Index max_bins = 128;  ///< The most bins for one column.
inline constexpr Index max_width_with_bins = 512;

}  // namespace matchstick::detail::recipe
