#include "core/src/model/predictions.hpp"

#include <algorithm>
#include <cmath>

namespace matchstick::detail {

Predictions::Predictions(Buffer outputs, const Preprocessor& preprocessor, double threshold)
    : Predictions(outputs.view(), preprocessor, threshold) {
  owned_ = std::move(outputs);
}

Predictions::Predictions(ConstView outputs, const Preprocessor& preprocessor, double threshold)
    : values_(static_cast<const float*>(outputs.data)),
      rows_(outputs.rows),
      width_(outputs.columns),
      preprocessor_(&preprocessor),
      shared_output_(preprocessor.task == Task::classification && width_ == 1),
      threshold_(threshold) {}

double Predictions::operator()(Index row, Index column) const {
  if (preprocessor_->task != Task::regression) {
    // Under a loss such as mse, a classifier's last layer need not keep to this range.
    const double chance = std::clamp<double>(output(row, shared_output_ ? 0 : column), 0, 1);
    return shared_output_ && column == 0 ? 1 - chance : chance;
  }
  const Column& target = preprocessor_->targets[column];
  return target.offset + (target.scale != 0 ? output(row, column) / target.scale : 0);
}

std::optional<Index> Predictions::first_overflow() const {
  for (Index i = 0; i < rows() * width_; ++i) {
    if (!std::isfinite(values_[i])) return i / width_;
  }
  return std::nullopt;
}

Index Predictions::chosen_class(Index row) const {
  if (shared_output_) return is_on(row, 0) ? 1 : 0;
  const float* first = values_ + row * width_;
  return std::max_element(first, first + width_) - first;
}

}  // namespace matchstick::detail
