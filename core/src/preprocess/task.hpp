#pragma once

// Chooses the task, the loss and the layers where the config doesn't give them.

#include "core/src/config/settings.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// Guesses the task from the loss, the last layer and the targets in `rows`.
Task guess_task(const Settings& settings, const Table& targets, std::span<const Index> rows);

/// The config's loss, if it suits the task, or else the usual one.
Spec choose_loss(const Settings& settings, Task task, const std::string& target_name);

/// The config's layers, or else a recipe's `layers` with the activation that the task needs.
std::vector<Spec> choose_layers(const Settings& settings, const Spec& loss,
                                std::vector<Spec> layers);

}  // namespace matchstick::detail
