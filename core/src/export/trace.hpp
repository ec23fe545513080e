#pragma once

#include "core/src/model/model_file.hpp"
#include "layers/internal/expression.hpp"

namespace matchstick::detail {

/// Everything that a model does to raw rows. The result reads one array for the `numeric` columns,
/// which are the numbers and dates, and one for the `categorical` columns.
struct Trace {
  std::vector<Input> numeric;
  std::vector<Input> categorical;
  std::vector<std::string> output_names;
  Task task;
  ValueType number_type;  ///< the type of the array of numbers
  Expression result;
};

enum class Precision : std::uint8_t {
  narrowest,  ///< the numbers and the result are each float32, unless that would lose digits
  float64,
};

/// Throws if the model has a user's own layer.
Trace trace(const ModelData& model, Precision precision);

}  // namespace matchstick::detail
