#pragma once

// Divides a training table's rows among validation, an ensemble's folds and the folds of target
// encoding, so that all three keep the same rows together.

#include <functional>

#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/preprocess/split.hpp"

namespace matchstick::detail {

/// It borrows the rows and their classes.
class Partition {
 public:
  /// The rows of a `data.group` stay together. Without one, and with `seeks_copies`, so do rows
  /// that are copies of one another.
  Partition(const Samples& samples, std::span<const Index> rows, std::span<const double> classes,
            const DataSettings& data, bool seeks_copies, Threads threads);

  Index groups() const { return splitter_.groups(); }
  Index copies() const { return std::ssize(original_of_copy_); }
  bool is_copy(Index row) const { return original_of_copy_.contains(row); }

  Split hold_out(double share) const { return splitter_.hold_out(share); }
  /// Whether there are enough groups for so many folds to be a default.
  bool fills_folds(Index count) const;
  /// Returns each member's fold, whose validation rows `encode` makes. Throws if one would be
  /// empty.
  std::vector<Fold> member_folds(
      Index members, const std::function<Dataset(std::span<const Index>)>& encode) const;

  /// Returns the fold, of `effect_folds`, of each of these rows.
  std::vector<Index> effect_folds_of(std::span<const Index> some_rows) const;
  /// Gives each copy its original's effects, in a table of so many rows.
  void share_with_copies(OutOfFoldEffects& out_of_fold, Index table_rows) const;

 private:
  /// Returns the `Splitter`'s group codes, and records the copies.
  std::vector<std::int32_t> find_groups(const Samples& samples, std::span<const double> classes,
                                        bool seeks_copies, Threads threads);

  std::span<const Index> rows_;
  bool has_group_column_;
  std::map<Index, Index> original_of_copy_;  ///< Both are rows of the table.
  Splitter splitter_;  ///< It comes last, since `find_groups` uses the others.
};

}  // namespace matchstick::detail
