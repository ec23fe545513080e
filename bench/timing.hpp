#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {

inline constexpr int samples = 5;

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The median time of `work`, after one run to warm up.
template <class Work>
double median_seconds(const Work& work) {
  work();
  std::vector<double> times;
  for (int i = 0; i < samples; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return median(times);
}

}  // namespace bench
