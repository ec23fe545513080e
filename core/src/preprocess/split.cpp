#include "core/src/preprocess/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <matchstick/kernels/random.hpp>
#include <ranges>

#include "core/src/support/text.hpp"
#include "core/src/table/profile.hpp"
#include "kernels/internal/batches.hpp"
#include "kernels/internal/errors.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

Splitter::Splitter(std::span<const Index> rows, std::span<const double> classes,
                   std::span<const std::int32_t> group_codes, const DataSettings& data)
    : rows_(rows),
      classes_(classes),
      ordered_(data.split == "ordered"),
      seed_(data.split_seed),
      rules_(data.rules) {
  std::vector<Index> group_of_code(group_codes.size(), -1);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    Index own = -1;
    Index& group = group_codes.empty() || group_codes[i] < 0 ? own : group_of_code[group_codes[i]];
    if (group < 0) {
      group = std::ssize(first_rows_);
      first_rows_.push_back(i);
    }
    group_of_.push_back(group);
  }
}

std::vector<std::int32_t> Splitter::shuffled_groups() const {
  std::vector<std::int32_t> order(groups());
  Stream stream(Device::cpu(), Threads{1});
  if (rules_ == Rules::version_1) {
    random_permutation(stream, {order.data(), groups(), 1}, {seed_, split_sequence}, 0);
    return order;
  }
  // A group takes the draw of its first row in the table, which later rows and labels don't change.
  std::vector<float> draws(rows_.back() + 1);
  ops::random_uniform(stream, {draws.data(), 1, std::ssize(draws)}, {seed_, split_sequence});
  std::vector<std::pair<float, std::int32_t>> drawn;
  drawn.reserve(order.size());
  for (std::int32_t group = 0; const Index first : first_rows_)
    drawn.emplace_back(draws[rows_[first]], group++);
  std::ranges::sort(drawn);
  std::ranges::copy(std::views::values(drawn), order.begin());
  return order;
}

const std::map<double, std::vector<Index>>& Splitter::shuffled_classes() const {
  if (!shuffled_classes_.empty()) return shuffled_classes_;
  for (const Index group : shuffled_groups()) {
    shuffled_classes_[classes_.empty() ? 0 : classes_[first_rows_[group]]].push_back(group);
  }
  return shuffled_classes_;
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
      std::vector<Index> folds(members.size());
      for (Index& fold : folds) fold = dealt++ % count;
      // Each fold takes a contiguous run of the shuffled groups, so a new group moves only those at
      // the runs' ends. Dealing in turn, as 1.0.0 did, would move all those after it.
      if (rules_ != Rules::version_1) std::ranges::sort(folds);
      for (std::size_t i = 0; i < members.size(); ++i) fold_of_group[members[i]] = folds[i];
    }
  }
  std::vector<Index> fold_of_row;
  fold_of_row.reserve(rows_.size());
  for (const Index group : group_of_) fold_of_row.push_back(fold_of_group[group]);
  return fold_of_row;
}

void check_split(const Split& split, Index rows, Index groups, const DataSettings& data,
                 std::vector<std::string>& notes) {
  if (split.validation.empty()) {
    notes.push_back(
        fmt::format("{} {} are too few to hold out {:g}% for validation, so the last epoch is kept",
                    groups, data.group ? "groups" : "rows", 100 * data.validation_share));
  }
  const Index later = rows - std::ssize(split.train) - std::ssize(split.validation);
  if (later > std::ssize(split.train)) {
    reject(
        R"(data.group: its groups overlap in time, so data.split "ordered" would leave only {} of {} rows to )"
        "train on; use one of the two keys",
        split.train.size(), rows);
  }
  if (later > 0) {
    notes.push_back(fmt::format(
        "split: left out {} of training groups, which come after the first validation row",
        counted(later, "row")));
  }
}

void warn_if_newest_first(const Table& inputs, std::span<const Index> rows,
                          std::vector<std::string>& notes) {
  std::optional<Index> falling;
  for (Index i = 0; i < inputs.columns(); ++i) {
    if (inputs.fields[i].kind != Kind::date) continue;
    const std::vector<double> days = present_values(inputs, i, rows);
    if (days.empty() || days.front() == days.back()) continue;
    if (std::ranges::is_sorted(days)) return;
    if (std::ranges::is_sorted(days, std::greater())) falling = i;
  }
  if (!falling) return;
  notes.push_back(fmt::format(
      R"(warning: data.split "ordered" validates on the last rows, which by {} are the oldest; sort the rows from old to new)",
      inputs.column_name(*falling)));
}

}  // namespace matchstick::detail
