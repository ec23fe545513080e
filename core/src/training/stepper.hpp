#pragma once

#include "core/src/training/learner.hpp"
#include "kernels/internal/rollback.hpp"

namespace matchstick::detail {

/// Trains one network on batches that a program brings, and leaves out each batch whose update is
/// not finite.
class Stepper {
 public:
  /// The learner has one member, and must outlive the stepper.
  explicit Stepper(Learner& learner);

  /// These three are as in `Trainer`.
  void step(ConstView inputs, ConstView targets, CUstream_st* callers_stream);
  double recent_loss();
  Index skipped_batches();

 private:
  void step_from_host(ConstView inputs, ConstView targets);
  void step_on_device(ConstView inputs, ConstView targets, CUstream_st* callers_stream);
  void train_or_skip(const EncodedRows& batch);
  template <class T>
  BackedUp<T> with_backup(View array);
  /// Waits for the counts of `Rollback::undone`.
  std::array<double, 2> undone();

  Learner& learner_;
  const Plan& plan_ = *learner_.members()[0].plan;
  Stream& stream_ = learner_.stream();
  Engine& engine_ = learner_.engine();
  Staging inputs_;
  Staging targets_;
  Staging weights_;
  std::vector<Buffer> backups_;
  Buffer verdict_{stream_.device(), Scalar::float32, 1, 1};
  Buffer undone_{stream_.device(), Scalar::float64, 1, 2};
  Rollback rollback_;
  Index rows_given_ = 0;
  Index rows_reported_ = 0;  ///< The trained rows that `recent_loss` has covered.
};

}  // namespace matchstick::detail
