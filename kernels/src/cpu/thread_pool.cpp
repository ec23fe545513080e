#include "kernels/internal/thread_pool.hpp"

#include <algorithm>

namespace matchstick::detail {
namespace {

/// Polls for some hundreds of microseconds at most, and returns whether `done` came true.
template <class Done>
bool spin_until(const Done& done) {
  constexpr int yields = 100;
  constexpr int polls_per_yield = 128;
  for (int round = 0; round < yields; ++round) {
    for (int poll = 0; poll < polls_per_yield; ++poll) {
      if (done()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    std::this_thread::yield();
  }
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads)
    : threads_(threads > 0 ? threads
                           : std::max(1, static_cast<int>(std::thread::hardware_concurrency()))) {}

ThreadPool::~ThreadPool() {
  for (Worker& worker : workers_) worker.state = State::stopped;
  wake();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void ThreadPool::run(const Job& job) {
  while (std::ssize(workers_) < job.parts - 1) {
    Worker& worker = workers_.emplace_back();
    worker.thread =
        std::thread([this, &worker, part = std::ssize(workers_)] { serve(worker, part); });
  }
  bool any_asleep = false;
  for (Index part = 1; part < job.parts; ++part) {
    Worker& worker = workers_[part - 1];
    worker.job = job;
    worker.state = State::posted;
    any_asleep |= worker.asleep;
  }
  if (any_asleep) wake();

  job.call(job.body, 0, job.count / job.parts);
  for (Index part = 1; part < job.parts; ++part) try_part(workers_[part - 1], part);
  for (Index part = 1; part < job.parts; ++part) {
    while (!spin_until([&] { return workers_[part - 1].state == State::idle; })) {
    }
  }
}

void ThreadPool::try_part(Worker& worker, Index part) {
  State expected = State::posted;
  if (worker.state != expected || !worker.state.compare_exchange_strong(expected, State::running)) {
    return;
  }
  const Job& job = worker.job;
  job.call(job.body, job.count * part / job.parts, job.count * (part + 1) / job.parts);
  worker.state = State::idle;
}

void ThreadPool::serve(Worker& worker, Index part) {
  const auto called = [&] {
    const State state = worker.state;
    return state == State::posted || state == State::stopped;
  };
  while (worker.state != State::stopped) {
    if (!spin_until(called)) {
      std::unique_lock lock(mutex_);
      worker.asleep = true;
      if (!called()) woken_.wait(lock);
      worker.asleep = false;
    }
    try_part(worker, part);
  }
}

void ThreadPool::wake() {
  const std::scoped_lock lock(mutex_);
  woken_.notify_all();
}

}  // namespace matchstick::detail
