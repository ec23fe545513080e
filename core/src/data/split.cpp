#include "core/src/data/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/src/operations/batches.hpp"
#include "layers/src/parameters.hpp"

namespace matchstick::detail {

Split split_at_random(std::span<const Index> rows, std::span<const double> classes, double share,
                      std::uint64_t seed) {
  if (share == 0) return split_in_order(rows, 0);
  std::vector<std::int32_t> order(rows.size());
  Stream stream(Device::cpu(), Threads{1});
  random_permutation(stream, {order.data(), std::ssize(rows), 1}, {seed, split_sequence}, 0);
  std::map<double, std::vector<Index>> groups;
  for (const Index i : order) groups[classes.empty() ? 0 : classes[i]].push_back(rows[i]);

  Split split;
  double owed = 0;  // what rounding has left over, so that many small classes still add up
  for (const auto& [label, group] : groups) {
    owed += share * static_cast<double>(group.size());
    const Index held = std::clamp<Index>(std::llround(owed), 0, std::ssize(group) - 1);
    owed -= static_cast<double>(held);
    split.validation.insert(split.validation.end(), group.begin(), group.begin() + held);
    split.train.insert(split.train.end(), group.begin() + held, group.end());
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

}  // namespace matchstick::detail
