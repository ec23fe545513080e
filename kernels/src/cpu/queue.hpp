#pragma once

#include "kernels/internal/backend.hpp"
#include "kernels/internal/thread_pool.hpp"

namespace matchstick::detail {

/// Runs each operation before it returns, on the stream's own threads.
class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(int threads) : pool_(threads) {}

  void copy_rows(void* to, Index to_pitch, const void* from, Index from_pitch, Index rows,
                 Index bytes) override;
  std::shared_ptr<void> temporary(Index bytes) override;
  bool multiply(const Product& product) override;

  static ThreadPool& pool_of(Stream& stream) {
    return static_cast<CpuQueue&>(stream.queue()).pool_;
  }

 private:
  ThreadPool pool_;
};

/// A thread gets at least this many elements of a loop. Fewer would take less time than posting
/// them to the thread does.
inline constexpr Index elements_per_thread = 4096;

}  // namespace matchstick::detail
