#pragma once

#include "core/src/engine/engine.hpp"

namespace matchstick::detail {

/// Trains any network, one layer after another. It gathers all of a run's batches at once.
class LayeredEngine final : public Engine {
 public:
  /// Everything passed in must outlive the engine.
  LayeredEngine(Stream& stream, Parameters& parameters, Optimizer& optimizer,
                const Options& options, std::uint64_t seed);

  void reload_parameters() override { network_.round_parameters(stream()); }

 private:
  void select(const EncodedRows& data, ConstView order) override;
  void take(const EncodedRows& batch) override;
  void enqueue_run(Index rows) override;
  void enqueue_step(Index step, Index rows);

  std::uint64_t seed_;
  std::optional<Stream> side_stream_;
  Network network_;
  std::vector<std::size_t> trained_layers_;  ///< those with parameters, last first
  std::size_t layers_before_loss_;
  Network::Padded inputs_;  ///< a run's batches, one after another
  TargetBuffers targets_;
};

}  // namespace matchstick::detail
