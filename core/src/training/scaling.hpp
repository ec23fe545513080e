#pragma once

// How a new preprocessor scales its columns. Each function fits on the training `rows` alone.

#include <matchstick/layers/spec.hpp>

#include "core/src/data/preprocessor.hpp"

namespace matchstick::detail {

/// Does what `data.preprocess` asks, and says what that was.
std::string scale_inputs(Preprocessor& preprocessor, const Table& inputs,
                         std::span<const Index> rows, std::string_view preprocess);

/// Standardises regression targets, as far as the network's last layer can reach the result.
void scale_targets(Preprocessor& preprocessor, const Table& targets, std::span<const Index> rows,
                   const Spec& last_layer);

/// Throws if the last layer can't give some regression target. Such a network would train without
/// complaint, and learn nothing.
void check_reachable(const Preprocessor& preprocessor, const Table& targets,
                     const Spec& last_layer);

}  // namespace matchstick::detail
