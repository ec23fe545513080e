#pragma once

#include "core/src/model/model_file.hpp"
#include "layers/internal/expression.hpp"

namespace matchstick::detail {

/// All that a model does to raw rows. Its inputs are the numbers and dates, and the categories.
struct Trace {
  std::vector<Input> numeric;
  std::vector<Input> categorical;
  std::vector<std::string> output_names;
  Task task;
  Expression result;
};

/// `scalar` is the type of the numbers that go in and come out. Throws for a user's own layer.
Trace trace(const ModelData& model, ValueType scalar);

/// Says where such a trace may differ from `predict` on the same table.
std::vector<std::string> export_warnings(const Preprocessor& preprocessor, ValueType scalar);

}  // namespace matchstick::detail
