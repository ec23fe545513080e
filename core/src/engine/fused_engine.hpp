#pragma once

#include "core/src/engine/factory.hpp"
#include "core/src/model/fused_network.hpp"

namespace matchstick::detail {

/// Trains a chain of dense layers on a GPU, in at most two kernels a step, with 16-bit operands.
extern const EngineFactory fused_gpu_engine;

class FusedEngine : public Engine {
 public:
  /// The last two arguments are for a plan whose network starts at a later node.
  FusedEngine(const EngineSetup& setup, const fused::Plan& plan, std::size_t first_node = 0,
              const fused::PlanarInputs& planar = {});

  void reload_parameters() override { runner_->pack_weights(); }

 protected:
  fused::ChunkRunner& runner() const { return *runner_; }

  void select_rows(const EncodedRows& data, ConstView order) override;
  void copy_batch(const EncodedRows& batch) override;
  void enqueue_chunk(Index rows) override { runner_->enqueue_chunk(rows); }
  std::function<void()> record_chunk(Index rows) override { return runner_->record_chunk(rows); }

 private:
  std::vector<fused::Member> members(const EngineSetup& setup, std::size_t first_node);

  std::unique_ptr<fused::ChunkRunner> runner_;
  Index outputs_;
  Buffer inputs_;  ///< These two hold a caller's batch, once there has been one.
  std::optional<TargetBuffers> targets_;
};

}  // namespace matchstick::detail
