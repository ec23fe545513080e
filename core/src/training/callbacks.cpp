#include "core/src/training/callbacks.hpp"

#include <algorithm>
#include <utility>

namespace matchstick::detail {

template <class Function, class Argument>
void Callbacks::call(const std::vector<Function>& functions, const Argument& argument,
                     Reporter* reporter) {
  if (cause_) throw Halted();
  reporter_ = reporter;
  try {
    for (const Function& function : functions) function(argument);
  } catch (...) {
    cause_ = std::current_exception();
  }
  reporter_ = nullptr;
  reported_member_.reset();
  if (cause_) throw Halted();
}

void Callbacks::report_progress(double share, Reporter* reporter) {
  const std::scoped_lock lock(mutex_);
  call(on_progress, share, reporter);
}

void Callbacks::report_epochs(std::span<EpochReport> reports, Reporter* reporter) {
  const std::scoped_lock lock(mutex_);
  for (EpochReport& report : reports) {
    // One thread's reports can overtake another's, but the progress must never fall.
    report.progress = progress_ = std::max(progress_, report.progress);
    reported_member_ = report.member;
    call(on_epoch, report, reporter);
  }
}

std::pair<Learner*, std::optional<Index>> Callbacks::reported() {
  return {reporter_ != nullptr ? &reporter_->learner_as_reported() : nullptr, reported_member_};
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
