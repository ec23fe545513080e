#pragma once

// Predicts raw rows on a GPU in one kernel.

#include <span>

#include "kernels/internal/fused.hpp"
#include "kernels/internal/row_coding.hpp"

namespace matchstick::detail::fused {

struct PredictionSetup {
  const Network& network;   ///< Unless it is `fp16`, the products are as exact as float32's.
  const float* parameters;  ///< They are on the device, and each call reads them afresh.
  std::span<const Encoding> encodings;
  std::span<const Decoding> decodings;
};

/// Enqueues the prediction of contiguous float32 rows, whose address is a multiple of 16 bytes. A
/// row with an input that is not finite in the operands' type gives NaN.
using Prediction = std::function<void(View out, ConstView rows)>;

/// Returns an empty function unless the network is narrow, the GPU has wgmma, and each input and
/// output is its own column, at most shifted and scaled. The stream must outlive the function.
Prediction make_prediction(Stream& stream, const PredictionSetup& setup);

}  // namespace matchstick::detail::fused
