#pragma once

#include "kernels/internal/fused.hpp"
#include "layers/internal/network.hpp"

namespace matchstick::detail {

/// Describes a graph to the fused kernels, or else says why they can't run it. If
/// `first_node` is not 0, other kernels run the nodes before it, and give `fused::PlanarInputs`.
std::variant<fused::Network, std::string> fused_network(const Graph& graph, Index batch_size,
                                                        Precision precision,
                                                        std::size_t first_node = 0);

}  // namespace matchstick::detail
