#pragma once

// Shapley values of the user's columns, against the average row. A *walk* starts from that row, and
// puts in a row's own columns one at a time, in a random order. A column's share is the change that
// it makes, averaged over the walks. Each walk's changes add up to the same total, so the shares
// add up exactly however few the walks are. Every second walk reverses the one before it, so two
// are exact unless three or more columns interact.

#include "core/src/model/sampling.hpp"

namespace matchstick::detail {

/// Returns the mean of each of the network's inputs, over a sample of the rows.
std::vector<float> average_inputs(const RowSource& rows, Index width);

class Explainer {
 public:
  /// With a `group_size` above 1, that many neighbouring columns have one share between them.
  Explainer(const Networks& networks, std::vector<float> average_row, Index group_size = 1);

  Index groups() const { return std::ssize(bounds_) - 1; }
  /// The number of walks for each of so many rows that takes a second or so of a CPU, from 2 to 64.
  Index affordable_walks(Index rows) const;
  /// A sample of rows that takes as long with two walks.
  std::vector<Index> affordable_sample(Index rows) const;

  /// `walks` is even. A row on which the network overflows has shares that are not finite.
  Explanation explain(const RowSource& source, std::span<const Index> rows, Index walks) const;

 private:
  Index affordable_predictions() const;

  Networks networks_;
  std::vector<float> average_row_;
  std::vector<Index> bounds_;  ///< Group i has the inputs from `bounds_[i]` up to the next bound.
};

/// What an output's shares are multiplied by, before an importance takes their mean.
double output_weight(const Preprocessor& preprocessor, Index output);

/// Returns each column's or group's mean absolute share. With several outputs, that is the
/// probability that moves between classes, the mean over labels, or the mean over targets in the
/// scale that they are trained in.
std::vector<double> importances_of(const Explanation& explanation,
                                   const Preprocessor& preprocessor);

/// Returns the indices of the importances, from the highest down.
std::vector<Index> ranking_of(std::span<const double> importances);

/// Says what the importances are measured in, as in "the target's units".
std::string importance_unit(const Preprocessor& preprocessor);

}  // namespace matchstick::detail
