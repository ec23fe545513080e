#pragma once

// Whether a column survives being held in float32, as an export's caller would like to hold it.

#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// Whether rounding a column to float32 could move one of the network's inputs by more than 2e-5.
bool input_needs_float64(const Input& input);

/// Whether rounding a target to float32 could move it by a thousandth of its standard deviation.
bool target_needs_float64(const Column& target);

/// Returns the bin, widened about its middle if it is so steep that it would need float64.
Bin widened_for_float32(const Bin& bin);

}  // namespace matchstick::detail
