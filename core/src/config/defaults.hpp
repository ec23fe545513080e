#pragma once

// The default recipes. A block of a config starts from the general one if the block is absent or
// has no type.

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

/// What replaces the general recipe for a table with columns, if the config lists no layers.
/// docs/accuracy.md has the measurements behind it.
namespace table {
std::vector<Spec> layers(bool is_regression);
Index batch_size(Index rows);
/// The sizes of the ensemble, of which the first that the rows can fill is taken. Many classes have
/// few rows each, so they gain from members that each hold out less.
std::vector<Index> members(Index classes);

inline constexpr double learning_rate = 5e-3;
inline constexpr double weight_decay = 0.3;
inline constexpr double average = 0.15;
inline constexpr Index min_steps = 4000;
/// Training stops when it has not improved for this many epochs and this many steps.
inline constexpr Index patience_epochs = 4;
inline constexpr Index patience_steps = 500;
}  // namespace table

// How a table's columns are encoded. docs/columns.md says what each of these limits.
inline constexpr double soft_clip = 6;
inline constexpr Index max_bins = 16;
inline constexpr Index rows_per_bin = 10;
inline constexpr Index max_bins_in_all = 256;
inline constexpr Index max_steps = 16;
inline constexpr Index max_steps_in_all = 128;
inline constexpr Index max_effects = 8;
inline constexpr Index rows_per_effect = 5;
inline constexpr Index few_categories = 8;
inline constexpr Index min_one_hot = 32;
inline constexpr Index max_one_hot = 512;
inline constexpr Index rows_for_one_hot = 20;
inline constexpr Index rows_for_one_hot_and_effect = 50;
inline constexpr double least_column_weight = 0.35;
inline constexpr double most_column_weight = 1.5;
inline constexpr double rows_per_idle_column = 50;

/// A model or a checkpoint of format version 1 has these limits instead.
namespace version_1 {
inline constexpr double soft_clip = 3;
inline constexpr Index rows_per_binned_value = 10;
inline constexpr Index max_bins = 128;
inline constexpr Index max_width_with_bins = 512;
}  // namespace version_1

}  // namespace matchstick::detail::recipe
