#include "core/src/data/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/src/operations/batches.hpp"
#include "layers/src/parameters.hpp"

namespace matchstick::detail {

Split split_rows(const Table& targets, double share, std::uint64_t seed, bool stratify) {
  if (share == 0) return {all_rows(targets.rows), {}};
  std::vector<std::int32_t> order(targets.rows);
  Stream stream(Device::cpu(), Threads{1});
  random_permutation(stream, {order.data(), targets.rows, 1}, {seed, split_sequence}, 0);
  std::map<double, std::vector<Index>> groups;
  for (const Index row : order) groups[stratify ? targets(row, 0) : 0].push_back(row);

  Split split;
  double owed = 0;  // what rounding has left over, so that many small classes still add up
  for (const auto& [label, rows] : groups) {
    owed += share * static_cast<double>(rows.size());
    const Index held = std::clamp<Index>(std::llround(owed), 0, std::ssize(rows) - 1);
    owed -= static_cast<double>(held);
    split.validation.insert(split.validation.end(), rows.begin(), rows.begin() + held);
    split.train.insert(split.train.end(), rows.begin() + held, rows.end());
  }
  std::ranges::sort(split.train);
  std::ranges::sort(split.validation);
  return split;
}

}  // namespace matchstick::detail
