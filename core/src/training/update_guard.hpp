#pragma once

#include "core/src/training/learner.hpp"
#include "kernels/internal/rollback.hpp"

namespace matchstick::detail {

/// Undoes each update of a lone network whose result is not finite, without waiting for the device.
class UpdateGuard {
 public:
  struct Undone {
    double updates = 0;
    double rows = 0;
  };

  /// The learner must outlive the guard.
  explicit UpdateGuard(Learner& learner);

  /// Runs `update`, which trains on so many rows and adds their losses to the engine's sums.
  template <class Update>
  void run(Index rows, const Update& update) {
    back_up(learner_.stream(), rollback_);
    update();
    undo_unless_finite(learner_.stream(), rollback_, rows);
    learner_.engine().reload_parameters();
  }

  /// Waits for the counts so far.
  Undone undone();
  void set_undone(const Undone& counts);

 private:
  template <class T>
  BackedUp<T> with_backup(View array);

  Learner& learner_;
  std::vector<Buffer> backups_;
  Buffer verdict_{learner_.stream().device(), Scalar::float32, 1, 1};
  Buffer undone_{learner_.stream().device(), Scalar::float64, 1, 2};
  Rollback rollback_;
};

}  // namespace matchstick::detail
