#pragma once

#include <algorithm>
#include <future>
#include <matchstick/kernels/stream.hpp>
#include <thread>
#include <vector>

namespace matchstick::detail {

/// Calls `body(i)` for each i below `count`, where one call handles about `size` values. Work of a
/// millisecond or more is divided among threads. If calls throw, the lowest i's exception goes on.
template <class Body>
void parallel_for(Index count, Index size, Threads threads, const Body& body) {
  constexpr Index values_per_thread = Index{1} << 18;
  Index parts = std::min(count, count * size / values_per_thread);
  if (parts > 1) {
    parts = std::min<Index>(
        parts, threads.count > 0 ? threads.count : std::thread::hardware_concurrency());
  }
  parts = std::max<Index>(parts, 1);
  const auto run = [&](Index part) {
    const Index end = count * (part + 1) / parts;
    for (Index i = count * part / parts; i < end; ++i) body(i);
  };
  std::vector<std::future<void>> others;
  for (Index part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async, run, part));
  }
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace matchstick::detail
