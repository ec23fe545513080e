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
  std::optional<double> threshold;  ///< As `Model::threshold`.
  /// If the config set a threshold, this is 1 or 0 for each label, or for the second of two
  /// classes. A row that gives NaN has -1.
  std::optional<Expression> labels;
};

enum class NumberTypes : std::uint8_t {
  narrowest,  ///< the numbers and the result are each float32, unless that would lose digits
  float64,
};

/// Throws if the model has a user's own layer.
Trace trace(const ModelData& model, NumberTypes types);

}  // namespace matchstick::detail
