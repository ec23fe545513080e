#include "core/src/preprocess/steps.hpp"

#include <queue>

namespace matchstick::detail {
namespace {

/// Returns the sum of squares that telling two sets of rows apart explains, or 0 if chance could
/// give as much.
double gain_of_split(const SignalSums& left, const SignalSums& right, double threshold) {
  constexpr double min_rows = 5;
  if (std::min(left.rows, right.rows) < min_rows) return 0;
  const auto width = static_cast<double>(left.totals.size());
  double distance = 0;
  for (std::size_t i = 0; i < left.totals.size(); ++i) {
    const double difference = left.totals[i] / left.rows - right.totals[i] / right.rows;
    distance += difference * difference;
  }
  // A side's own variance counts if it is the larger, so that a few rare targets don't make a step.
  const auto variance_of_mean = [&](const SignalSums& side) {
    return std::max((side.squares - side.explained()) / side.rows / width, 1.0) / side.rows;
  };
  if (distance < threshold * (variance_of_mean(left) + variance_of_mean(right))) return 0;
  return distance * left.rows * right.rows / (left.rows + right.rows);
}

/// The places from `first` up to `end`, and their best split.
struct Leaf {
  double gain = 0;
  Index first = 0;
  Index split = 0;
  Index end = 0;

  auto operator<=>(const Leaf&) const = default;
};

Leaf leaf_of(std::span<const SignalSums> sums, Index first, Index end, double threshold) {
  SignalSums left(std::ssize(sums[0].totals));
  SignalSums right = left;
  for (Index place = first; place < end; ++place) right.add(sums[place]);
  Leaf best{.first = first, .end = end};
  for (Index split = first + 1; split < end; ++split) {
    left.add(sums[split - 1]);
    right.add(sums[split - 1], -1);
    const double gain = gain_of_split(left, right, threshold);
    if (gain > best.gain) best = {gain, first, split, end};
  }
  return best;
}

}  // namespace

Steps find_steps(const GroupedRows& column, const TargetSignal& signal, double threshold,
                 Index most) {
  SignalSums gaps(signal.width());
  SignalSums present(signal.width());
  for (Index row = 0; row < signal.rows(); ++row) {
    (column.places[row] < 0 ? gaps : present).add(signal.row(row));
  }
  Steps steps{.explained = gain_of_split(gaps, present, threshold)};
  std::priority_queue<Leaf> leaves;
  leaves.push(leaf_of(column.sums, 0, std::ssize(column.sums), threshold));
  while (leaves.top().gain > 0 && std::ssize(steps.places) < most) {
    const Leaf leaf = leaves.top();
    leaves.pop();
    steps.places.push_back(leaf.split);
    steps.explained += leaf.gain;
    leaves.push(leaf_of(column.sums, leaf.first, leaf.split, threshold));
    leaves.push(leaf_of(column.sums, leaf.split, leaf.end, threshold));
  }
  return steps;
}

}  // namespace matchstick::detail
