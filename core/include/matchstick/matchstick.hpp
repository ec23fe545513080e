#pragma once

// All of Matchstick's public interface, apart from kernels/map.cuh, which needs nvcc.

#include <matchstick/core/config.hpp>
#include <matchstick/core/model.hpp>
#include <matchstick/core/trainer.hpp>
#include <matchstick/kernels.hpp>
#include <matchstick/layers/gradient_check.hpp>
#include <matchstick/layers/layer.hpp>
#include <matchstick/layers/loss.hpp>

namespace matchstick {

/// The library's version, such as "1.2.3".
std::string_view version();

/// Checks the gradients of a config's network. It reads the training data, for the widths.
GradientReport check_gradients(const Config& config, const GradientCheckOptions& options = {});

}  // namespace matchstick
