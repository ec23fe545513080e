#pragma once

#include "core/src/training/learner.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {

/// Validates all of a learner's members, at several epochs each, with one kernel for each layer. A
/// GPU would take far longer to launch and wait for such small passes one by one than to run them.
class StackedValidation {
 public:
  /// The most epochs that it takes at once for these members. That is 0 unless their validation
  /// rows are few, and only their dense layers have parameters.
  static Index most_epochs(Learner& learner);

  /// The learner must outlive it.
  StackedValidation(Learner& learner, Index max_epochs);

  /// `weights` has a row for each member at the first epoch, then for each at the next, and so on.
  /// The scores are in that order.
  std::vector<Scores> score(View weights, ScoreDetail detail);

 private:
  View stacked(Buffer& buffer, Index first, Index networks) const {
    return buffer.view().slice_rows(first * rows_, networks * rows_);
  }
  const Member& member_of(Index network) const { return members_[network % std::ssize(members_)]; }
  Buffer stack_of(Values Dataset::* part, Index networks);
  void forward(View weights);
  void compute_losses(Index networks);

  Stream& stream_;
  Parameters& parameters_;
  std::span<const Member> members_;
  Index rows_;                  ///< For each network. Its validation rows are followed by zeros.
  std::vector<Buffer> values_;  ///< The graph's values, of which the first is the inputs.
  Buffer targets_;
  Buffer row_weights_;
  Buffer row_losses_;
  std::vector<LossFunction> losses_;  ///< One for each member, or one for all.
};

}  // namespace matchstick::detail
