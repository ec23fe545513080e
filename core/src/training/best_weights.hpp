#pragma once

#include "core/src/training/learner.hpp"

namespace matchstick::detail {

/// Keeps each member's best weights on the device, with a row for each.
class BestWeights {
 public:
  /// The learner must outlive it.
  explicit BestWeights(Learner& learner);

  View of(Index member) { return best_.view().slice_rows(member, 1); }
  /// Keeps the member's row of `all`.
  void keep(Index member, View all);
  /// Without validation, the latest epoch is the best. This keeps the rows of the members that have
  /// not diverged, and remembers those that they replace.
  void keep_latest(View all, std::span<const Index> active,
                   std::span<const MemberProgress> progress);
  /// Without validation, no loss has shown whether an epoch's last update spoilt the weights. This
  /// scores them on some training rows, and goes back one epoch if their loss is not finite.
  /// `first_epoch` is the earliest whose weights it has held.
  void verify_latest(Index member, MemberProgress& progress, Evaluator& evaluator,
                     Index first_epoch);

 private:
  View previous(Index member) { return previous_.view().slice_rows(member, 1); }

  Learner& learner_;
  Stream& stream_ = learner_.stream();
  Buffer best_ = learner_.parameters().zeros_like(Scalar::float32);
  Buffer previous_;  ///< It is allocated only without validation.
};

}  // namespace matchstick::detail
