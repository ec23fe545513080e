#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <matchstick/kernels/scalar.hpp>
#include <mutex>
#include <thread>

namespace matchstick::detail {

/// Divides loops of a few microseconds and up among threads, which start when first needed.
/// Unlike an OpenMP team it has no barrier: the caller takes back any part that its worker hasn't
/// begun, so a busy machine slows it to the speed of one thread and no further.
class ThreadPool {
 public:
  /// 0 means one thread per core.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  /// Calls `body(first, end)` on ranges that cover [0, count), each of at least `grain` items. The
  /// ranges depend only on the arguments and the thread count. `body` must not throw.
  template <class Body>
  void divide(Index count, Index grain, const Body& body) {
    const Index parts = std::min<Index>(threads_, count / std::max<Index>(grain, 1));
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
  struct Job {
    void (*call)(const void* body, Index first, Index end);
    const void* body;
    Index count;
    Index parts;
  };
  enum class State : std::uint8_t { idle, posted, running, stopped };
  /// On a cache line of its own, so that a hand-over moves one line.
  struct alignas(64) Worker {
    std::atomic<State> state = State::idle;
    std::atomic<bool> asleep = false;
    Job job{};
    std::thread thread;
  };

  void run(const Job& job);
  void serve(Worker& worker, Index part);
  void wake();
  static void try_part(Worker& worker, Index part);

  int threads_;
  std::deque<Worker> workers_;
  std::mutex mutex_;
  std::condition_variable woken_;
};

}  // namespace matchstick::detail
