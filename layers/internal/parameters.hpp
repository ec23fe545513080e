#pragma once

#include <matchstick/kernels/buffer.hpp>

#include "layers/internal/architecture.hpp"

namespace matchstick::detail {

/// The uses of one seed. The last two add the index of a node.
enum RandomSequence : std::uint32_t {
  shuffle_sequence = 0,
  split_sequence = 1,
  initialize_sequences = 1U << 30,
  training_sequences = 2U << 30,
};

/// Where one node's parameters lie in the flat buffer: its matrices first, and then its vectors.
struct ParameterRange {
  struct Slot {
    Index offset;
    Index pitch;  ///< The distance from one row to the next.
  };
  Index offset = 0;
  Index size = 0;
  Index matrix_size = 0;
  std::vector<Slot> slots;  ///< They are in the order of `Node::parameters`.
};

/// Gives each node's part of the flat buffer. See `Tuning` for the padding.
std::vector<ParameterRange> lay_out(const Graph& graph, Index padding);

/// Holds all of a network's parameters in one flat buffer. The gradients and the optimizer's
/// moments are buffers of the same layout. Several networks of one shape, the *members*, take a row
/// each.
class Parameters {
 public:
  static constexpr Index gpu_padding = 8;

  /// The parameters start as zeros. The padding suits the device unless it is given.
  Parameters(const Architecture& architecture, Device device, Scalar scalar = Scalar::float32,
             std::optional<Index> padding = {}, Index members = 1);
  Parameters(const Architecture& architecture, Device device, Index members)
      : Parameters(architecture, device, Scalar::float32, {}, members) {}

  const Architecture& architecture() const { return architecture_; }
  const Graph& graph() const { return architecture_.graph; }
  Index padding() const { return padding_; }
  const ParameterRange& range(std::size_t node) const { return ranges_[node]; }
  View flat() { return values_.view(); }
  View flat(Index member) { return flat().slice_rows(member, 1); }
  /// Allocates zeros in the same layout.
  Buffer zeros_like(Scalar scalar) const;
  /// Gives a node's tensors within the first row of `flat`, which has this layout.
  std::vector<View> views(std::size_t node, View flat) const;

  void initialize(Stream& stream, std::uint64_t seed, Index member = 0);
  /// Copies some or all of the graph's tensors into a float32 row of this layout. They must have
  /// the right shapes.
  void upload(Stream& stream, const NamedTensors& tensors, View flat) const;
  NamedTensors download(Stream& stream, View flat) const;

 private:
  template <class Visit>
  void each_tensor(View flat, const Visit& visit) const;

  Architecture architecture_;
  Index padding_;
  std::vector<ParameterRange> ranges_;
  Buffer values_;
};

}  // namespace matchstick::detail
