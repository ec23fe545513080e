#include "core/src/preprocess/partition.hpp"

#include <algorithm>

#include "core/src/preprocess/copies.hpp"
#include "core/src/preprocess/effects.hpp"
#include "core/src/table/levels.hpp"

namespace matchstick::detail {

Partition::Partition(const Samples& samples, std::span<const Index> rows,
                     std::span<const double> classes, const DataSettings& data, bool seeks_copies,
                     Threads threads)
    : rows_(rows),
      has_group_column_(data.group.has_value()),
      splitter_(
          rows, classes,
          find_groups(samples, classes,
                      seeks_copies && data.rules != Rules::version_1 && data.split != "ordered",
                      threads),
          data) {}

std::vector<std::int32_t> Partition::find_groups(const Samples& samples,
                                                 std::span<const double> classes, bool seeks_copies,
                                                 Threads threads) {
  if (has_group_column_) return levels_of(samples.groups, 0, rows_).codes;
  if (!seeks_copies) return {};
  std::vector<std::int32_t> originals = find_originals(samples, rows_, classes, threads);
  for (Index i = 0; i < std::ssize(originals); ++i) {
    if (originals[i] != i) original_of_copy_.emplace(rows_[i], rows_[originals[i]]);
  }
  return originals;
}

bool Partition::fills_folds(Index count) const {
  constexpr Index groups_per_fold = 5;
  const std::vector<Index> folds = splitter_.folds(count);
  return std::ranges::find(folds, count - 1) != folds.end() && groups() >= groups_per_fold * count;
}

std::vector<Fold> Partition::member_folds(
    Index members, const std::function<Dataset(std::span<const Index>)>& encode) const {
  const std::vector<Index> fold_of_row = splitter_.folds(members);
  std::vector<Fold> folds;
  for (Index k = 0; k < members; ++k) {
    Fold& fold = folds.emplace_back();
    std::vector<Index> held;
    for (std::int32_t i = 0; i < std::ssize(rows_); ++i) {
      fold_of_row[i] == k ? held.push_back(rows_[i]) : fold.train.push_back(i);
    }
    if (held.empty()) {
      reject(
          "training.ensemble: {} {} are too few for {} folds; lower it, or set data.validation "
          "to 0",
          groups(), has_group_column_ ? "groups" : "rows", members);
    }
    fold.validation = encode(held);
  }
  return folds;
}

std::vector<Index> Partition::effect_folds_of(std::span<const Index> some_rows) const {
  const std::vector<Index> fold_of_row = splitter_.folds(effect_folds);
  std::vector<Index> folds;
  folds.reserve(some_rows.size());
  for (const Index row : some_rows) {
    folds.push_back(
        std::max<Index>(fold_of_row[std::ranges::lower_bound(rows_, row) - rows_.begin()], 0));
  }
  return folds;
}

void Partition::share_with_copies(OutOfFoldEffects& out_of_fold, Index table_rows) const {
  for (std::vector<float>& effects : out_of_fold) {
    const Index width = std::ssize(effects) / table_rows;
    for (const auto& [copy, original] : original_of_copy_) {
      std::copy_n(effects.begin() + original * width, width, effects.begin() + copy * width);
    }
  }
}

}  // namespace matchstick::detail
