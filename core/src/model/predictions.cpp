#include "core/src/model/predictions.hpp"

#include <algorithm>

#include "layers/src/losses.hpp"

namespace matchstick::detail {

Predictions::Predictions(Buffer outputs, const Preprocessor& preprocessor,
                         const Architecture& architecture)
    : outputs_(std::move(outputs)),
      values_(static_cast<const float*>(outputs_.view().data)),
      width_(outputs_.view().columns),
      preprocessor_(&preprocessor),
      shared_output_(preprocessor.task == Task::classification && width_ == 1),
      threshold_(formula_of(architecture.loss).custom.threshold) {}

double Predictions::operator()(Index row, Index column) const {
  if (shared_output_) return column == 1 ? output(row, 0) : 1.0 - output(row, 0);
  if (preprocessor_->task != Task::regression) return output(row, column);
  const Column& target = preprocessor_->targets[column];
  return target.offset + (target.scale != 0 ? output(row, column) / target.scale : 0);
}

Index Predictions::chosen_class(Index row) const {
  if (shared_output_) return is_on(row, 0) ? 1 : 0;
  const float* first = values_ + row * width_;
  return std::max_element(first, first + width_) - first;
}

}  // namespace matchstick::detail
