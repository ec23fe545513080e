#pragma once

#include "core/src/preprocess/preprocessor.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

/// As `Model::input_gradients`, for the mean of the parameters' members.
std::vector<float> input_gradients(Parameters& parameters, const Preprocessor& preprocessor,
                                   ConstView rows);

}  // namespace matchstick::detail
