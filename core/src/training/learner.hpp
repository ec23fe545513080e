#pragma once

#include "core/src/engine/engine.hpp"
#include "core/src/training/hardware.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Members of one shape on their device, with the optimizer and the engine that train them in step.
/// Here a member is an index into `members()`.
class Learner {
 public:
  /// They start from their plans' weights, or else from seeded ones. The plans must outlive it.
  Learner(std::vector<Member> members, const Hardware& hardware);

  std::span<const Member> members() const { return members_; }
  Stream& stream() { return stream_; }
  Parameters& parameters() { return parameters_; }
  Optimizer& optimizer() { return optimizer_; }
  Engine& engine() { return *engine_; }

  /// What to tell the user if the value is not finite, and otherwise nothing.
  std::string fault(Index member, double value, std::string_view what,
                    std::optional<Index> epoch) const;
  /// The same for each member's weights and moments. ReLU turns NaN into 0, so the loss may not
  /// show it.
  std::vector<std::string> state_faults(std::optional<Index> epoch);

  /// These two move the current weights and the moments.
  void save(Index member, MemberState& state);
  /// The engine must reload its parameters afterwards.
  void restore(Index member, const MemberState& state);

 private:
  void initialize(Index member);

  std::vector<Member> members_;
  const Plan& plan_ = *members_[0].plan;
  Stream stream_;
  Parameters parameters_;
  Optimizer optimizer_;
  std::unique_ptr<Engine> engine_;
  Buffer sums_;
};

}  // namespace matchstick::detail
