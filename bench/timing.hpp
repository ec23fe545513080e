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

/// Returns the time that one call of `work` takes.
template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Returns the median time of `count` calls of `work`, after one call to warm up.
template <class Work>
double median_seconds(const Work& work, int count = samples) {
  work();
  std::vector<double> times(count);
  for (double& time : times) time = seconds_of(work);
  return median(times);
}

}  // namespace bench
