#pragma once

#include "core/src/engine/engine.hpp"
#include "core/src/training/hardware.hpp"
#include "core/src/training/member.hpp"

namespace matchstick::detail {

/// Holds members of one shape on their device, with the optimizer and the engine that train them
/// together. Each `member` argument is an index into `members()`.
class Learner {
 public:
  /// The members start from their plan's weights or from seeded ones. The plans must outlive it.
  Learner(std::vector<Member> members, const Hardware& hardware);

  std::span<const Member> members() const { return members_; }
  Stream& stream() { return stream_; }
  Parameters& parameters() { return parameters_; }
  Optimizer& optimizer() { return optimizer_; }
  Engine& engine() { return *engine_; }

  /// Returns a message about divergence if the value is not finite, and otherwise an empty one.
  std::string check_finite(Index member, double value, std::string_view what,
                           std::optional<Index> epoch) const;
  /// Returns such a message for each member's weights and moments. They need a check of their own,
  /// because ReLU turns NaN into 0, so that the loss may stay finite.
  std::vector<std::string> check_state(std::optional<Index> epoch);

  /// Downloads a member's current weights and moments into `state`.
  void save(Index member, MemberState& state);
  /// Uploads them again. The engine must reload its parameters afterwards.
  void restore(Index member, const MemberState& state);

  /// Keeps a copy of all the members' states on the device, without waiting.
  void back_up();
  /// Goes back to that copy.
  void roll_back();
  /// Makes `check_state` give this message until a state is restored. In fp16, the weights of a run
  /// that has diverged can still be finite.
  void mark_diverged(std::string failure) { failure_ = std::move(failure); }

 private:
  /// The arrays that a step changes. Some may be empty.
  std::array<View, 4> state();
  void initialize(Index member);

  std::vector<Member> members_;
  const Plan& plan_ = *members_[0].plan;
  Stream stream_;
  Parameters parameters_;
  Optimizer optimizer_;
  std::unique_ptr<Engine> engine_;
  Buffer sums_;
  std::array<Buffer, 4> backups_;
  Index backed_up_steps_ = 0;
  std::string failure_;
};

}  // namespace matchstick::detail
