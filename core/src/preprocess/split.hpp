#pragma once

// Chooses the rows that validate.

#include "core/src/config/data_settings.hpp"
#include "core/src/table/table.hpp"

namespace matchstick::detail {

/// The indices of the training and validation rows, each in rising order.
struct Split {
  std::vector<Index> train;
  std::vector<Index> validation;
};

/// Divides rows as `data.split` asks, and keeps the rows of a group together. When rows are added
/// at the end, nearly all the others stay where they were, so that a model which is trained further
/// isn't validated on rows that it knows.
class Splitter {
 public:
  /// `classes` has each row's class, or is empty. Rows with the same entry in `group_codes`, which
  /// is below the count of rows, form a group. If it is negative or there are none, a row is a
  /// group of its own.
  Splitter(std::span<const Index> rows, std::span<const double> classes,
           std::span<const std::int32_t> group_codes, const DataSettings& data);

  Index groups() const { return std::ssize(first_rows_); }
  /// Holds out a share of the groups. At random, each class gives its own share, and keeps a group
  /// for training. In order, the last groups validate, and no row after their first one trains.
  Split hold_out(double share) const;
  /// Returns each row's fold. At random, the folds' numbers of groups differ by one at most, and
  /// each class is spread evenly. The only group of a class always trains, and its fold is -1. In
  /// order, each fold is a stretch of groups.
  std::vector<Index> folds(Index count) const;

 private:
  /// Each class's groups, in a seeded order. A group has the class of its first row.
  const std::map<double, std::vector<Index>>& shuffled_classes() const;
  std::vector<std::int32_t> shuffled_groups() const;

  std::span<const Index> rows_;
  std::span<const double> classes_;
  bool ordered_;
  std::uint64_t seed_;
  Rules rules_;
  mutable std::map<double, std::vector<Index>> shuffled_classes_;
  std::vector<Index> group_of_;    ///< each row's group; groups are numbered as they first appear
  std::vector<Index> first_rows_;  ///< each group's first row, as an index into `rows_`
};

/// Notes what a split of so many rows and groups leaves out, and throws if that is most of them.
void check_split(const Split& split, Index rows, Index groups, const DataSettings& data,
                 std::vector<std::string>& notes);

/// Warns if a column of dates shows that an ordered split would validate on the past.
void warn_if_newest_first(const Table& inputs, std::span<const Index> rows,
                          std::vector<std::string>& notes);

}  // namespace matchstick::detail
