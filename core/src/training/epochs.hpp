#pragma once

#include <chrono>

#include "core/src/training/callbacks.hpp"
#include "core/src/training/learner.hpp"

namespace matchstick::detail {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Receives what the training loop produces. Several loops may call it at once.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  /// Called when a loop has been set up, just before its first step.
  virtual void before_training() {}
  /// Called after each chunk of steps is enqueued. Work that is done here overlaps a GPU's.
  virtual void after_chunk() = 0;
  /// Called after each epoch, before the callbacks. It may fill in each report's `progress`.
  virtual void add_epochs(std::span<EpochReport> /*reports*/) {}
  /// Takes some members' newest states. They are `urgent` if they should be saved soon.
  virtual void add_states(MemberStates states, bool urgent) = 0;
};

/// Trains a learner's members, and resumes those that have a state in `start`. It gives `results`
/// each member's state when that member finishes, and all states when a checkpoint is due and
/// before it lets `Halted` through.
void train_epochs(Learner& learner, const MemberStates& start, Callbacks& callbacks,
                  ResultSink& results);

}  // namespace matchstick::detail
