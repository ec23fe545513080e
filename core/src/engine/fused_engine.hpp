#pragma once

#include <variant>

#include "core/src/engine/engine.hpp"
#include "kernels/src/fused/passes.hpp"

namespace matchstick::detail {

/// A network as the fused kernels see it, or else why they can't run it.
std::variant<fused::Shape, std::string> fused_shape(const Architecture& architecture,
                                                    Index batch_size);

/// Trains networks of built-in layers in at most two kernels a step, with bf16 operands.
class FusedEngine final : public Engine {
 public:
  /// The stream, the parameters and the optimizer must outlive the engine.
  FusedEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer, const Options& options,
              std::span<const Trainee> trainees, const fused::Plan& plan);

  void reload_parameters() override { passes_.pack(); }

 private:
  void select(const EncodedRows& data, ConstView order) override;
  void take(const EncodedRows& batch) override;
  void enqueue_run(Index rows) override { passes_.enqueue_run(rows); }
  std::vector<fused::Member> members(Parameters& parameters, std::span<const Trainee> trainees);

  fused::Passes passes_;
  Index outputs_;
  Buffer inputs_;  ///< these two hold a caller's batch, once there has been one
  std::optional<TargetBuffers> targets_;
};

}  // namespace matchstick::detail
