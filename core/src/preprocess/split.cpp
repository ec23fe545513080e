#include "core/src/preprocess/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/internal/batches.hpp"
#include "layers/internal/parameters.hpp"

namespace matchstick::detail {

namespace {

/// Each class's rows, as numbers from 0, in a seeded order.
std::map<double, std::vector<Index>> shuffled_classes(Index rows, std::span<const double> classes,
                                                      std::uint64_t seed) {
  std::vector<std::int32_t> order(rows);
  Stream stream(Device::cpu(), Threads{1});
  random_permutation(stream, {order.data(), rows, 1}, {seed, split_sequence}, 0);
  std::map<double, std::vector<Index>> groups;
  for (const Index i : order) groups[classes.empty() ? 0 : classes[i]].push_back(i);
  return groups;
}

}  // namespace

Split split_at_random(std::span<const Index> rows, std::span<const double> classes, double share,
                      std::uint64_t seed) {
  if (share == 0) return split_in_order(rows, 0);
  Split split;
  double owed = 0;  // what rounding has left over, so that many small classes still add up
  for (const auto& [label, group] : shuffled_classes(std::ssize(rows), classes, seed)) {
    owed += share * static_cast<double>(group.size());
    const Index held = std::clamp<Index>(std::llround(owed), 0, std::ssize(group) - 1);
    owed -= static_cast<double>(held);
    for (Index i = 0; i < std::ssize(group); ++i)
      (i < held ? split.validation : split.train).push_back(rows[group[i]]);
  }
  std::ranges::sort(split.train);
  std::ranges::sort(split.validation);
  return split;
}

Split split_in_order(std::span<const Index> rows, double share) {
  const Index held = std::llround(share * static_cast<double>(rows.size()));
  const auto border = rows.end() - std::min(held, std::ssize(rows) - 1);
  return {{rows.begin(), border}, {border, rows.end()}};
}

std::vector<Index> folds_at_random(Index rows, std::span<const double> classes, Index folds,
                                   std::uint64_t seed) {
  std::vector<Index> fold_of(rows, -1);
  Index dealt = 0;
  for (const auto& [label, group] : shuffled_classes(rows, classes, seed)) {
    if (group.size() == 1) continue;
    for (const Index row : group) fold_of[row] = dealt++ % folds;
  }
  return fold_of;
}

std::vector<Index> folds_in_order(Index rows, Index folds) {
  std::vector<Index> fold_of(rows);
  for (Index row = 0; row < rows; ++row) fold_of[row] = row * folds / rows;
  return fold_of;
}

}  // namespace matchstick::detail
