#include "core/src/preprocess/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/src/table/levels.hpp"
#include "kernels/internal/batches.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

Splitter::Splitter(std::span<const Index> rows, std::span<const double> classes,
                   const Table& groups, const DataSettings& data)
    : rows_(rows), classes_(classes), ordered_(data.split == "ordered"), seed_(data.split_seed) {
  const Levels levels = groups.columns() > 0 ? levels_of(groups, 0, rows) : Levels();
  std::vector<Index> group_of_level(levels.names.size(), -1);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    Index own = -1;
    const bool is_alone = levels.codes.empty() || levels.codes[i] == Levels::gap;
    Index& group = is_alone ? own : group_of_level[levels.codes[i]];
    if (group < 0) {
      group = std::ssize(first_rows_);
      first_rows_.push_back(i);
    }
    group_of_.push_back(group);
  }
}

std::map<double, std::vector<Index>> Splitter::shuffled_classes() const {
  std::vector<std::int32_t> order(groups());
  Stream stream(Device::cpu(), Threads{1});
  random_permutation(stream, {order.data(), groups(), 1}, {seed_, split_sequence}, 0);
  std::map<double, std::vector<Index>> by_class;
  for (const Index group : order) {
    by_class[classes_.empty() ? 0 : classes_[first_rows_[group]]].push_back(group);
  }
  return by_class;
}

Split Splitter::hold_out(double share) const {
  std::vector<bool> validates(groups());
  // Groups are few and of any size, so a share that rounds to none of them still gets one.
  if (share > 0 && groups() < std::ssize(rows_))
    share = std::max(share, 1 / static_cast<double>(groups()));
  if (ordered_ || share == 0) {
    const Index held = std::llround(share * static_cast<double>(groups()));
    std::fill(validates.end() - std::min(held, groups() - 1), validates.end(), true);
  } else {
    double owed = 0;  // what rounding has left over, so that many small classes still add up
    for (const auto& [label, members] : shuffled_classes()) {
      owed += share * static_cast<double>(members.size());
      const Index held = std::clamp<Index>(std::llround(owed), 0, std::ssize(members) - 1);
      owed -= static_cast<double>(held);
      for (Index i = 0; i < held; ++i) validates[members[i]] = true;
    }
  }
  Split split;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (validates[group_of_[i]]) {
      split.validation.push_back(rows_[i]);
    } else if (!ordered_ || split.validation.empty()) {
      split.train.push_back(rows_[i]);
    }
  }
  return split;
}

std::vector<Index> Splitter::folds(Index count) const {
  std::vector<Index> fold_of_group(groups(), -1);
  if (ordered_) {
    for (Index group = 0; group < groups(); ++group)
      fold_of_group[group] = group * count / groups();
  } else {
    for (Index dealt = 0; const auto& [label, members] : shuffled_classes()) {
      if (members.size() == 1) continue;
      for (const Index group : members) fold_of_group[group] = dealt++ % count;
    }
  }
  std::vector<Index> fold_of_row;
  fold_of_row.reserve(rows_.size());
  for (const Index group : group_of_) fold_of_row.push_back(fold_of_group[group]);
  return fold_of_row;
}

}  // namespace matchstick::detail
