#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <matchstick/core/summary.hpp>
#include <mutex>
#include <span>

namespace matchstick::detail {

/// Unwinds a training thread after `Callbacks::halt`. It is thrown between chunks of steps, where
/// the members' states are consistent and can be saved.
struct Halted {};

/// The functions through which a program follows training, and the two ways to end it early: a stop
/// lets each group finish its epoch, and a halt ends every group at once with an exception. Any
/// thread may use it during training, and the functions run one at a time.
class Callbacks {
 public:
  std::vector<std::function<void(const EpochReport&)>> on_epoch;
  std::vector<std::function<void(double)>> on_progress;
  std::atomic<bool> stop_requested = false;
  bool keeps_history = false;  ///< Whether the epochs' reports are kept even with no run folder.

  /// These two call the program's functions. If one throws, training halts with that cause. They
  /// throw `Halted` once training has halted.
  void report_progress(double share);
  void report_epochs(std::span<EpochReport> reports);

  /// Only the first cause is kept.
  void halt(const std::exception_ptr& cause);
  /// Runs `work`, and halts if it throws.
  void halt_on_error(const std::function<void()>& work);
  bool is_halted();
  /// Throws the cause of a halt, if there was one, and makes the object ready for another `fit`.
  void throw_if_halted();

 private:
  template <class Function, class Argument>
  void call(const std::vector<Function>& functions, const Argument& argument);

  std::mutex mutex_;
  std::exception_ptr cause_;
  double progress_ = 0;
};

}  // namespace matchstick::detail
