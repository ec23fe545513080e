#include "core/src/training/callbacks.hpp"

#include <algorithm>
#include <utility>

namespace matchstick::detail {

template <class Function, class Argument>
void Callbacks::call(const std::vector<Function>& functions, const Argument& argument) {
  if (cause_) throw Halted();
  try {
    for (const Function& function : functions) function(argument);
  } catch (...) {
    cause_ = std::current_exception();
    throw Halted();
  }
}

void Callbacks::report_progress(double share) {
  const std::scoped_lock lock(mutex_);
  call(on_progress, share);
}

void Callbacks::report_epochs(std::span<EpochReport> reports) {
  const std::scoped_lock lock(mutex_);
  for (EpochReport& report : reports) {
    // One thread's reports can overtake another's, but the progress must never fall.
    report.progress = progress_ = std::max(progress_, report.progress);
    call(on_epoch, report);
  }
}

void Callbacks::halt(const std::exception_ptr& cause) {
  const std::scoped_lock lock(mutex_);
  if (!cause_) cause_ = cause;
}

void Callbacks::halt_on_error(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {  // This catches `Halted` too, which leaves the first cause in place.
    halt(std::current_exception());
  }
}

bool Callbacks::is_halted() {
  const std::scoped_lock lock(mutex_);
  return cause_ != nullptr;
}

void Callbacks::throw_if_halted() {
  const std::scoped_lock lock(mutex_);
  progress_ = 0;
  if (cause_) std::rethrow_exception(std::exchange(cause_, nullptr));
}

}  // namespace matchstick::detail
