#pragma once

#include "kernels/internal/fused_prediction.hpp"
#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {

/// The CUDA back end sets this before main(), in programs that link it.
inline Prediction (*gpu_prediction)(Stream& stream, const Layout& layout,
                                    const PredictionSetup& setup) = nullptr;

}  // namespace matchstick::detail::fused
