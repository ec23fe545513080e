#pragma once

#include "core/src/training/checkpoint.hpp"
#include "core/src/training/engine.hpp"
#include "core/src/training/hardware.hpp"

namespace matchstick::detail {

/// The network or its loss is no longer finite.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// A network on its device, with the optimizer and the engine that train it.
class Learner {
 public:
  /// It starts from the plan's weights, which it takes, or else from seeded ones. The plan must
  /// outlive it.
  Learner(Plan& plan, const Hardware& hardware, bool streams);

  Stream& stream() { return stream_; }
  Parameters& parameters() { return parameters_; }
  const Optimizer& optimizer() const { return optimizer_; }
  Engine& engine() { return *engine_; }

  /// Throws `Diverged`, for the epoch if there is one, unless the value is finite.
  void check_finite(double value, std::string_view what, std::optional<Index> epoch) const;
  /// The same for all weights and moments. ReLU turns NaN into 0, so the loss may not show it.
  void check_state(std::optional<Index> epoch);

  LearnerState save();
  void restore(const LearnerState& state);

 private:
  const Plan& plan_;
  Stream stream_;
  Parameters parameters_;
  Optimizer optimizer_;
  std::unique_ptr<Engine> engine_;
  Buffer sums_;
};

}  // namespace matchstick::detail
