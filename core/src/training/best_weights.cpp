#include "core/src/training/best_weights.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/copy.hpp>

namespace matchstick::detail {

BestWeights::BestWeights(Learner& learner) : learner_(learner) {
  if (learner.members()[0].validation() == nullptr) {
    previous_ = learner.parameters().zeros_like(Scalar::float32);
  }
  // A GPU loads a kernel when it first runs, and this does that before training is timed.
  ops::copy(stream_, best_.view(), learner.parameters().flat());
}

void BestWeights::keep(Index member, View all) {
  ops::copy(stream_, of(member), all.slice_rows(member, 1));
}

void BestWeights::keep_latest(View all, std::span<const Index> active,
                              std::span<const MemberProgress> progress) {
  if (std::ranges::none_of(active, [&](Index k) { return progress[k].has_diverged(); })) {
    std::swap(best_, previous_);
    return ops::copy(stream_, best_.view(), all);
  }
  for (const Index k : active) {
    if (progress[k].has_diverged()) continue;
    ops::copy(stream_, previous(k), of(k));
    keep(k, all);
  }
}

void BestWeights::verify_latest(Index member, MemberProgress& progress, Evaluator& evaluator,
                                Index first_epoch) {
  constexpr Index rows_to_check = 1024;
  const Plan& plan = *learner_.members()[member].plan;
  const Index epoch = progress.best_epoch;
  const auto loss_of = [&](View weights) {
    const Dataset rows = plan.sets->train->head(rows_to_check);
    return evaluator.score(stream_, weights, rows, ScoreDetail::quick, &plan.architecture.loss)
        .loss;
  };
  const std::string failure =
      epoch > 0 ? learner_.check_finite(member, loss_of(of(member)), "the loss", epoch) : "";
  if (failure.empty()) return;
  if (!progress.has_diverged()) progress.failure = failure;
  const bool has_earlier = epoch > first_epoch && std::isfinite(loss_of(previous(member)));
  progress.best_epoch = has_earlier ? epoch - 1 : 0;
  ops::copy(stream_, of(member), previous(member));
}

}  // namespace matchstick::detail
