#pragma once

#include "core/src/engine/factory.hpp"
#include "kernels/src/fused/passes.hpp"

namespace matchstick::detail {

/// Trains a chain of dense layers on a GPU, in at most two kernels a step, with bf16 operands.
extern const EngineFactory fused_gpu_engine;

/// Describes a graph to the fused kernels, or else says why they can't run it.
std::variant<fused::Shape, std::string> fused_shape(const Graph& graph, Index batch_size);

class FusedEngine final : public Engine {
 public:
  FusedEngine(const EngineSetup& setup, const fused::Plan& plan);

  void reload_parameters() override { passes_.pack(); }

 private:
  void select_rows(const EncodedRows& data, ConstView order) override;
  void copy_batch(const EncodedRows& batch) override;
  void enqueue_chunk(Index rows) override { passes_.enqueue_run(rows); }
  std::vector<fused::Member> members(const EngineSetup& setup);

  fused::Passes passes_;
  Index outputs_;
  Buffer inputs_;  ///< These two hold a caller's batch, once there has been one.
  std::optional<TargetBuffers> targets_;
};

}  // namespace matchstick::detail
