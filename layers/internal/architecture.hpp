#pragma once

#include "layers/internal/graph.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::detail {

/// What reports say of one of a config's layers.
struct LayerSummary {
  std::string label;  ///< Such as "dropout 0.15".
  Index inputs = 0;
  Index outputs = 0;
  Index parameters = 0;
};

/// A network and its loss, checked and with every option filled in.
struct Architecture {
  std::vector<Spec> layers;
  Spec loss;
  Graph graph;
  std::vector<LayerSummary> summaries;  ///< One for each of the layers.

  Index inputs() const { return graph.inputs(); }
  Index outputs() const { return graph.outputs(); }
  /// The number of columns of targets that are not classes.
  Index target_width() const { return outputs() / outputs_per_target(loss); }
};

/// Checks the specs, and adds the softmax or sigmoid that the loss may need. If `outputs` is given,
/// the last layer that can set its width gets that many. Errors name the config's keys.
Architecture make_architecture(std::vector<Spec> layers, const Spec& loss, Index inputs,
                               std::optional<Index> outputs);

/// Whether a loss that has a head can follow this layer: it is that head, or it gives logits.
bool suits_head(const Spec& last_layer, const Spec& loss);

/// Whether any of the layers `takes_coordinates`.
bool takes_coordinates(std::span<const Spec> layers);

/// Takes out the options in which networks that share kernel launches may differ.
void erase_shared_launch_options(std::vector<Spec>& layers);

}  // namespace matchstick::detail
