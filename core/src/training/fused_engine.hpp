#pragma once

#include <variant>

#include "core/src/training/engine.hpp"
#include "kernels/src/fused/passes.hpp"

namespace matchstick::detail {

/// A network as the fused kernels see it, or else why they can't run it.
std::variant<fused::Shape, std::string> fused_shape(const Architecture& architecture,
                                                    Index batch_size);

/// Trains a network of built-in layers in two kernels a step, with bf16 operands.
class FusedEngine final : public Engine {
 public:
  /// Everything but the plan must outlive the engine.
  FusedEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer, const Options& options,
              const fused::Plan& plan);

  void reload_parameters() override { passes_.pack(); }

 private:
  void select(const Rows& data, ConstView order) override;
  void take(const Rows& batch) override;
  void enqueue_step(Index step, Index rows) override { passes_.enqueue_step(step, rows); }

  fused::Passes passes_;
  Index outputs_;
  Buffer inputs_;  ///< these two hold a caller's batch, once there has been one
  std::optional<TargetBuffers> targets_;
};

/// One model, as the fused kernels take it. `states` and `losses` are on the device.
fused::Member fused_member(const fused::Shape& shape, Parameters& parameters, Optimizer& optimizer,
                           std::uint64_t seed, const StepState* states, View losses);

}  // namespace matchstick::detail
