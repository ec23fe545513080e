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

class Learner;

/// The training loop that is calling a program's function.
class Reporter {
 public:
  /// Returns its learner, with the weights of the moment that it reports.
  virtual Learner& learner_as_reported() = 0;

 protected:
  ~Reporter() = default;
};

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
  void report_progress(double share, Reporter* reporter = nullptr);
  void report_epochs(std::span<EpochReport> reports, Reporter* reporter);
  /// For use within one of the program's functions. It returns the learner that the function is
  /// told about, and the member's number in its ensemble. Otherwise the learner is null.
  std::pair<Learner*, std::optional<Index>> reported();

  /// Only the first cause is kept.
  void halt(const std::exception_ptr& cause);
  /// Runs `work`, and halts if it throws.
  void halt_on_error(const std::function<void()>& work);
  bool is_halted();
  /// Throws the cause of a halt, if there was one, and makes the object ready for another `fit`.
  void throw_if_halted();

 private:
  template <class Function, class Argument>
  void call(const std::vector<Function>& functions, const Argument& argument, Reporter* reporter);

  std::mutex mutex_;
  std::exception_ptr cause_;
  double progress_ = 0;
  Reporter* reporter_ = nullptr;
  std::optional<Index> reported_member_;
};

}  // namespace matchstick::detail
