#pragma once

// Fits the encoding of one column, on the training `rows` alone.

#include "core/src/preprocess/input.hpp"

namespace matchstick::detail {

struct Moments {
  double mean = 0;
  double deviation = 0;
};

/// The mean and standard deviation of a column's `values`. The deviation of a constant column is
/// exactly 0.
Moments moments_of(std::span<const double> values, const Table& table, Index column);

/// A column's sorted values without the wild ones, if those would flatten the rest.
std::span<const double> tame_values(std::span<const double> sorted,
                                    std::span<const double> distinct, const Table& table,
                                    Index column);

/// What fitting one column found, besides its `Input`.
struct Findings {
  std::vector<double> values_to_bin;  ///< the distinct values, if the column should get bins
  std::vector<std::string> notes;
};

Findings fit_categories(Input& input, const Table& table, Index column, std::span<const Index> rows,
                        Rules rules);

/// Standardises a column of numbers or dates. With `is_auto`, it also eases the value, fills gaps
/// with the median, sets wild values aside, and adds a date's calendar.
Findings fit_number(Input& input, const Table& table, Index column, std::span<const Index> rows,
                    bool is_auto, Rules rules);

/// The largest limit, from 2 to `most`, under which the columns' wanted inputs fit in `room`, or 0.
Index most_that_fit(std::span<const Index> wanted, Index most, Index room);

/// Gives the column up to `most` bins, with their edges at quantiles of the distinct values.
void place_bins(Input& input, std::span<const double> distinct, Index most);

/// Sets the mean of each of the column's bins.
void measure_bins(Input& input, const Table& table, Index column, std::span<const Index> rows);

}  // namespace matchstick::detail
