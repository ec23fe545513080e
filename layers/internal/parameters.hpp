#pragma once

#include <matchstick/kernels/buffer.hpp>

#include "layers/internal/architecture.hpp"

namespace matchstick::detail {

/// A parameter on the host, without padding.
struct Tensor {
  std::vector<Index> dimensions;
  std::vector<float> values;
  bool operator==(const Tensor&) const = default;
};

/// Tensors by names such as "layers.0.weight".
using NamedTensors = std::map<std::string, Tensor>;

/// The uses of one seed. Each layer adds its index.
enum RandomSequence : std::uint32_t {
  shuffle_sequence = 0,
  split_sequence = 1,
  initialize_sequences = 1U << 30,
  training_sequences = 2U << 30,
};

/// All of a network's parameters, in one flat buffer. Gradients and the optimizer's state are
/// buffers of the same layout. Several networks of one shape, the *members*, take a row each.
class Parameters {
 public:
  struct Slot {
    ParameterShape shape;
    Index offset;
    Index pitch;
  };
  /// One layer's stretch of the buffer: its matrices first, and then its vectors.
  struct Range {
    Index offset = 0;
    Index size = 0;
    Index matrix_size = 0;
    std::vector<Slot> slots;  ///< in the layer's own order
  };

  static constexpr Index gpu_padding = 8;

  /// Zeros. See `Dense::Tuning` for the padding, which suits the device unless it is given.
  Parameters(const Architecture& architecture, Device device, Scalar scalar = Scalar::float32,
             std::optional<Index> padding = {}, Index members = 1);
  Parameters(const Architecture& architecture, Device device, Index members)
      : Parameters(architecture, device, Scalar::float32, {}, members) {}

  const Architecture& architecture() const { return architecture_; }
  Index padding() const { return padding_; }
  const Range& range(std::size_t layer) const { return ranges_[layer]; }
  View flat() { return values_.view(); }
  View flat(Index member) { return flat().slice_rows(member, 1); }
  /// Zeros in the same layout.
  Buffer make_twin(Scalar scalar) const;
  /// A layer's tensors within the first row of `flat`, which is a part of `flat()` or a twin.
  std::vector<View> views(std::size_t layer, View flat) const;

  void initialize(Stream& stream, std::uint64_t seed, Index member = 0);
  /// To or from a row of `flat()` or a float32 twin. The weights must have passed `check_weights`.
  void upload(Stream& stream, const NamedTensors& weights, View flat) const;
  NamedTensors download(Stream& stream, View flat) const;

 private:
  Architecture architecture_;
  Index padding_;
  std::vector<Range> ranges_;
  Buffer values_;
};

/// Each layer's stretch of the flat buffer.
std::vector<Parameters::Range> lay_out(const Architecture& architecture, Index padding);

/// The tensors that an architecture has, with no values.
NamedTensors shapes_of(const Architecture& architecture);

/// Throws unless the weights are finite and exactly those of the architecture.
void check_weights(const Architecture& architecture, const NamedTensors& weights);

}  // namespace matchstick::detail
