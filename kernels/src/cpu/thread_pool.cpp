#include "kernels/internal/thread_pool.hpp"

#include <system_error>

namespace matchstick::detail {
namespace {

/// Polls for some hundreds of microseconds at most, and returns whether `done` became true.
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

std::exception_ptr ThreadPool::Loop::run_part(Index part) const {
  try {
    call(body, count * part / parts, count * (part + 1) / parts);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

ThreadPool::~ThreadPool() {
  for (Worker& worker : workers_) worker.state = State::stopped;
  wake();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void ThreadPool::add_worker() {
  // A worker may stay without a thread, and then the caller takes back each of its parts.
  Worker& worker = workers_.emplace_back();
  // Under `ulimit -v`, the threads' stacks must not take the room that the work itself needs.
  constexpr Index room_for_the_work = Index{512} << 20;
  if (available_address_space() < room_for_the_work) return;
  try {
    worker.thread =
        std::thread([this, &worker, part = std::ssize(workers_)] { serve(worker, part); });
  } catch (const std::system_error&) {
    return;
  }
}

void ThreadPool::run(const Loop& loop) {
  while (std::ssize(workers_) < loop.parts - 1) add_worker();
  bool any_asleep = false;
  for (Index part = 1; part < loop.parts; ++part) {
    Worker& worker = workers_[part - 1];
    worker.loop = loop;
    worker.state = State::posted;
    any_asleep |= worker.asleep;
  }
  if (any_asleep) wake();

  std::exception_ptr error = loop.run_part(0);
  for (Index part = 1; part < loop.parts; ++part) run_if_unclaimed(workers_[part - 1], part);
  for (Index part = 1; part < loop.parts; ++part) {
    const Worker& worker = workers_[part - 1];
    while (!spin_until([&] { return worker.state == State::idle; })) {
    }
    if (!error) error = worker.error;
  }
  if (error) std::rethrow_exception(error);
}

void ThreadPool::run_if_unclaimed(Worker& worker, Index part) {
  State expected = State::posted;
  if (worker.state != expected || !worker.state.compare_exchange_strong(expected, State::running)) {
    return;
  }
  worker.error = worker.loop.run_part(part);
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
    run_if_unclaimed(worker, part);
  }
}

void ThreadPool::wake() {
  const std::scoped_lock lock(mutex_);
  woken_.notify_all();
}

}  // namespace matchstick::detail
