#pragma once

#include "core/src/engine/factory.hpp"
#include "kernels/internal/fused.hpp"

namespace matchstick::detail {

/// Trains a chain of dense layers on a GPU, in at most two kernels a step, with bf16 operands.
extern const EngineFactory fused_gpu_engine;

/// Describes a graph to the fused kernels, or else says why they can't run it.
std::variant<fused::Network, std::string> fused_network(const Graph& graph, Index batch_size);

class FusedEngine final : public Engine {
 public:
  FusedEngine(const EngineSetup& setup, const fused::Plan& plan);

  void reload_parameters() override { runner_->pack_weights(); }

 private:
  void select_rows(const EncodedRows& data, ConstView order) override;
  void copy_batch(const EncodedRows& batch) override;
  void enqueue_chunk(Index rows) override { runner_->enqueue_chunk(rows); }
  std::function<void()> record_chunk(Index rows) override { return runner_->record_chunk(rows); }
  std::vector<fused::Member> members(const EngineSetup& setup);

  std::unique_ptr<fused::ChunkRunner> runner_;
  Index outputs_;
  Buffer inputs_;  ///< These two hold a caller's batch, once there has been one.
  std::optional<TargetBuffers> targets_;
};

}  // namespace matchstick::detail
