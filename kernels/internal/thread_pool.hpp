#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <matchstick/kernels/detail/rounding.hpp>
#include <matchstick/kernels/stream.hpp>
#include <mutex>
#include <thread>

#include "kernels/internal/resources.hpp"

namespace matchstick::detail {

/// Divides loops of a few microseconds or more among threads, which start when they are first
/// needed. Unlike OpenMP it has no barrier: the caller takes back any part that its worker has not
/// begun. A busy machine, or one that can start no more threads, thus slows a loop to the speed of
/// one thread and no further. Only one thread at a time may use a pool.
class ThreadPool {
 public:
  /// A count of 0 means `available_cores()`.
  explicit ThreadPool(int threads) : threads_(threads) {}
  ~ThreadPool();

  /// The most threads that a loop gets.
  int size() {
    if (threads_ <= 0) threads_ = available_cores();
    return threads_;
  }

  /// Calls `body(first, end)` on ranges that cover [0, count), each of at least `grain` items. The
  /// ranges depend only on the arguments and the thread count. If calls throw, the exception of
  /// the first such range is rethrown once all of the calls have ended.
  template <class Body>
  void divide(Index count, Index grain, const Body& body) {
    const Index most_parts = count / std::max<Index>(grain, 1);
    const Index parts = most_parts > 1 ? std::min<Index>(size(), most_parts) : 1;
    if (parts <= 1) {
      body(Index{0}, count);
      return;
    }
    const auto call = [](const void* erased, Index first, Index end) {
      (*static_cast<const Body*>(erased))(first, end);
    };
    run({call, &body, count, parts});
  }

 private:
  struct Loop {
    void (*call)(const void* body, Index first, Index end);
    const void* body;
    Index count;
    Index parts;

    /// Runs one part, and returns the exception that it threw, if any.
    std::exception_ptr run_part(Index part) const;
  };
  enum class State : std::uint8_t { idle, posted, running, stopped };
  /// Each worker has a cache line of its own, so that posting a loop to it moves only one line.
  struct alignas(64) Worker {
    std::atomic<State> state = State::idle;
    std::atomic<bool> asleep = false;
    Loop loop{};
    std::exception_ptr error;
    std::thread thread;
  };

  void add_worker();
  void run(const Loop& loop);
  void serve(Worker& worker, Index part);
  void wake();
  static void run_if_unclaimed(Worker& worker, Index part);

  int threads_;
  std::deque<Worker> workers_;
  std::mutex mutex_;
  std::condition_variable woken_;
};

/// Calls `body(i)` for each i below `count`, where one call handles about `size` values. It starts
/// a pool for work of a millisecond or more. If calls throw, it rethrows the lowest i's exception.
template <class Body>
void parallel_for(Index count, Index size, Threads threads, const Body& body) {
  constexpr Index values_per_thread = Index{1} << 18;
  const Index grain = divide_up(values_per_thread, std::max<Index>(size, 1));
  ThreadPool(threads.count).divide(count, grain, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) body(i);
  });
}

}  // namespace matchstick::detail
