#pragma once

#include <matchstick/layers/layer.hpp>
#include <optional>

namespace matchstick::detail {

/// A network and its loss, checked and with every option filled in.
struct Architecture {
  std::vector<Spec> layers;
  Spec loss;
  std::vector<Index> widths;  ///< of the input, and then of each layer's output

  Index inputs() const { return widths.front(); }
  Index outputs() const { return widths.back(); }
  std::unique_ptr<Layer> make(std::size_t layer) const;
  /// The layers that run before the loss: all but a softmax or sigmoid that it has taken over.
  std::size_t layers_before_loss() const;
  /// The first layer that can't run in this way, if there is one.
  std::optional<std::size_t> unsupported(Device device, Scalar scalar) const;
  /// What a layer's output is held as, in a network of `scalar`. With bfloat16, all from the last
  /// dense layer's output on is float32, so that the loss sees full precision.
  Scalar scalar_at(std::size_t boundary, Scalar scalar) const;
};

/// Checks the specs, adds a softmax or sigmoid that the loss needs, and gives the last dense layer
/// `outputs` units, if that is given. Errors name the config's keys.
Architecture make_architecture(std::vector<Spec> layers, const Spec& loss, Index inputs,
                               std::optional<Index> outputs);

}  // namespace matchstick::detail
