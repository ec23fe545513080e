#include "core/src/model/predictions.hpp"

#include <algorithm>
#include <cmath>

namespace matchstick::detail {

Decoding decoding_of(const Preprocessor& preprocessor, Index outputs, Index column) {
  if (preprocessor.task == Task::regression) {
    // A constant target has the scale 0, and is always its offset.
    const Column& target = preprocessor.targets[column / preprocessor.outputs_per_target()];
    return {column, target.offset, target.scale != 0 ? target.scale : INFINITY, -INFINITY,
            INFINITY};
  }
  if (preprocessor.task == Task::multilabel || outputs > 1) return {column};
  return column == 0 ? Decoding{.offset = 1, .divisor = -1} : Decoding();
}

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
      threshold_(preprocessor.threshold.value_or(threshold)),
      cuts_two_outputs_(preprocessor.threshold && width_ == 2),
      central_quantile_(
          std::ranges::min_element(preprocessor.quantiles, {},
                                   [](double quantile) { return std::abs(quantile - 0.5); }) -
          preprocessor.quantiles.begin()) {}

double Predictions::operator()(Index row, Index column) const {
  const auto [source, offset, divisor, low, high] = decoding_of(*preprocessor_, width_, column);
  return feature::decode(double{output(row, source)}, offset, divisor, low, high);
}

void Predictions::write(View out) const {
  const auto write_as = [&]<class T>(T* values) {
    for (Index column = 0; column < out.columns; ++column) {
      const auto [source, offset, divisor, low, high] = decoding_of(*preprocessor_, width_, column);
      for (Index row = 0; row < rows_; ++row) {
        values[row * out.row_stride + column * out.column_stride] = static_cast<T>(
            feature::decode(double{output(row, source)}, offset, divisor, low, high));
      }
    }
  };
  out.scalar == Scalar::float64 ? write_as(&out.at<double>(0, 0)) : write_as(&out.at<float>(0, 0));
}

std::optional<Index> Predictions::first_overflow() const {
  for (Index i = 0; i < rows() * width_; ++i) {
    if (!std::isfinite(values_[i])) return i / width_;
  }
  return std::nullopt;
}

Predictions Predictions::with_threshold(double threshold) const {
  Predictions other(ConstView(values_, rows_, width_), *preprocessor_, threshold);
  other.threshold_ = threshold;
  other.cuts_two_outputs_ = width_ == 2;
  return other;
}

Index Predictions::chosen_class(Index row) const {
  if (shared_output_ || cuts_two_outputs_) return is_on(row, width_ - 1) ? 1 : 0;
  const float* first = values_ + row * width_;
  return std::max_element(first, first + width_) - first;
}

}  // namespace matchstick::detail
