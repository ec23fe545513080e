#include "core/src/preprocess/target_signal.hpp"

#include <numeric>

namespace matchstick::detail {
namespace {

/// Shifts a column of a row-major matrix to a mean of 0, and returns its variance.
template <class T>
double centre_column(std::vector<T>& values, Index width, Index column) {
  const auto rows = static_cast<double>(values.size()) / static_cast<double>(width);
  const double first = values[column];  // Measuring from it leaves a constant column exactly 0.
  double shift = 0;
  for (Index i = column; i < std::ssize(values); i += width) shift += (values[i] - first) / rows;
  double variance = 0;
  for (Index i = column; i < std::ssize(values); i += width) {
    values[i] = static_cast<T>(values[i] - first - shift);
    variance += values[i] * values[i] / rows;
  }
  return variance;
}

}  // namespace

TargetSignal::TargetSignal(std::span<const double> truth, Index rows, Index classes)
    : rows_(rows),
      width_(classes == 2  ? 1
             : classes > 0 ? classes
                           : std::ssize(truth) / std::max<Index>(rows, 1)) {
  constexpr Index max_width = 32;
  if (width_ > max_width || rows == 0) {
    width_ = 0;
    return;
  }
  values_.resize(rows * width_);
  if (classes > 0) {
    for (Index i = 0; i < rows; ++i) {
      if (truth[i] < static_cast<double>(width_)) values_[i * width_ + std::llround(truth[i])] = 1;
    }
  } else {
    std::vector<double> centred(truth.begin(), truth.end());
    for (Index column = 0; column < width_; ++column) {
      const double deviation = std::sqrt(centre_column(centred, width_, column));
      for (Index i = column; deviation > 0 && i < std::ssize(centred); i += width_) {
        values_[i] = static_cast<float>(feature::ease(centred[i] / deviation, 3.0));
      }
    }
  }
  double variance = 0;
  for (Index column = 0; column < width_; ++column) {
    variance += centre_column(values_, width_, column) / static_cast<double>(width_);
  }
  if (!(variance > 0)) width_ = 0;
  for (float& value : values_) value /= static_cast<float>(std::sqrt(variance));
}

double TargetSignal::significance_threshold(Index columns) const {
  const auto freedom = static_cast<double>(width_);
  return freedom + 4 * std::sqrt(2 * freedom) + 2 * std::log(2 * static_cast<double>(columns));
}

void SignalSums::add(std::span<const float> signal) {
  rows += 1;
  for (std::size_t i = 0; i < signal.size(); ++i) {
    totals[i] += signal[i];
    squares += signal[i] * signal[i];
  }
}

void SignalSums::add(const SignalSums& other, double times) {
  rows += times * other.rows;
  squares += times * other.squares;
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += times * other.totals[i];
}

double SignalSums::explained() const {
  return rows > 0 ? std::inner_product(totals.begin(), totals.end(), totals.begin(), 0.0) / rows
                  : 0;
}

GroupedRows::GroupedRows(std::vector<std::int32_t> row_places, Index count,
                         const TargetSignal& signal)
    : places(std::move(row_places)), sums(count, SignalSums(signal.width())) {
  for (Index row = 0; row < signal.rows(); ++row) {
    if (places[row] >= 0) sums[places[row]].add(signal.row(row));
  }
}

}  // namespace matchstick::detail
