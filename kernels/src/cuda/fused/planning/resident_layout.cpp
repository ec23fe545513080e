// Makes the tables of the resident form.

#include <algorithm>

#include "kernels/src/cuda/fused/planning/layout.hpp"

namespace matchstick::detail::fused {
namespace {

constexpr int band_row_bytes = band_bytes / warpgroup_rows;

std::int16_t filled_from(Index first, Index width) {
  return static_cast<std::int16_t>(std::min<Index>(4, width - first));
}

/// Lists the weights in the order of their gradient, so that a warp reads adjacent bytes.
void add_weight_vectors(Layout& layout, int layer) {
  const Network& network = layout.network;
  const ResidentMemory memory{layout.resident.layers};
  const DenseLayer& dense = network.dense[layer];
  const bool is_last = layer + 1 == memory.layers;
  const Index inputs = network.widths[layer];
  const Index outputs = network.widths[layer + 1];
  for (int out = 0; out < tiles_for(outputs); ++out) {
    for (int in = 0; in < tiles_for(inputs); ++in) {
      for (int i = 0; i < 2 * lanes; ++i) {
        const int row = out * tile_side + feature_at(i / 4);
        const int column = in * tile_side + i % 4 * 4;
        if (row >= outputs || column >= inputs) continue;
        layout.vectors.push_back(
            {.offset = static_cast<int>(dense.weights + row * dense.pitch + column),
             .filled = filled_from(column, inputs),
             .gradient =
                 memory.weight_gradients(is_last, layer, out, in) + gradient_offset(i / 4, i % 4),
             .operand = ResidentMemory::weights(layer) + 2 * in * band_bytes +
                        (out * tile_side + i / 4) * band_row_bytes + i % 4 * 4});
      }
    }
  }
}

std::vector<ParameterVector> bias_vectors(const Layout& layout) {
  const ResidentMemory memory{layout.resident.layers};
  std::vector<ParameterVector> vectors;
  for (int layer = 0; layer < memory.layers; ++layer) {
    const Index outputs = layout.network.widths[layer + 1];
    for (int first = 0; first < outputs; first += 4) {
      const int row = first / tile_side * tile_side + position_of(first % tile_side);
      vectors.push_back({.offset = static_cast<int>(layout.network.dense[layer].biases + first),
                         .filled = filled_from(first, outputs),
                         .biases = 1,
                         .gradient = memory.bias_gradients(layer) + first / 2 * int{sizeof(float)},
                         .operand = ResidentMemory::weights(layer) + ResidentMemory::matrix_bytes +
                                    row * band_row_bytes});
    }
  }
  return vectors;
}

/// The padding's gradient is read and ignored, so it must lie where nothing writes meanwhile.
void end_slot(std::vector<ParameterVector>& vectors) {
  vectors.resize(round_up(std::ssize(vectors), lanes), {.gradient = vectors[0].gradient});
}

/// Biases are slow to send, since their operands are scattered. So each block of a cluster gets an
/// equal share of them.
void add_bias_slots(Layout& layout) {
  const std::vector<ParameterVector> biases = bias_vectors(layout);
  const Index share = std::min<Index>(divide_up(std::ssize(biases), layout.tiling.cluster), lanes);
  for (Index i = 0; i < std::ssize(biases); ++i) {
    if (i % share == 0) end_slot(layout.vectors);
    layout.vectors.push_back(biases[i]);
  }
  end_slot(layout.vectors);
}

void count_received_bytes(Layout& layout) {
  const int cluster = layout.tiling.cluster;
  for (Index i = 0; const ParameterVector& vector : layout.vectors) {
    const Index sender = i++ / lanes % cluster;
    const int bytes = vector.filled == 0 ? 0 : vector.biases ? 32 : 8;
    for (int rank = 0; rank < cluster; ++rank)
      layout.resident.received_bytes[rank] += rank == sender ? 0 : bytes;
  }
}

}  // namespace

void lay_out_resident(Layout& layout) {
  const Network& network = layout.network;
  const Tiling& tiling = layout.tiling;
  if (!is_narrow(network)) return;
  ResidentTables& tables = layout.resident;
  tables.layers = static_cast<int>(network.dense.size());
  tables.persistent = tiling.persistent;
  layout.only_relu =
      network.inner.front().empty() && network.inner.back().empty() && !network.softmax &&
      std::all_of(network.inner.begin() + 1, network.inner.end() - 1, is_single_relu);
  for (int i = 0, first = 0; i <= tables.layers; ++i) {
    const auto count = static_cast<int>(network.inner[i].size());
    tables.boundaries[i] = {static_cast<int>(network.widths[i]), {first, count}};
    first += count;
  }
  for (int layer = 0; layer < tables.layers; ++layer) add_weight_vectors(layout, layer);
  add_bias_slots(layout);
  count_received_bytes(layout);
  tables.slots = static_cast<int>(layout.vectors.size()) / lanes;

  layout.shared_bytes = ResidentMemory{tables.layers}.end();
  const int blocks = tables.persistent ? tiling.cluster : tiling.blocks;
  layout.loss_slots = Index{blocks} * row_warpgroups * 4 * lanes;
  if (!tables.persistent) {
    layout.packed_tiles = ResidentMemory::weights(tables.layers) / tile_bytes;
    layout.workspace_tiles = divide_up(Index{blocks} * layout.shared_bytes, tile_bytes);
    return;
  }
  // A slot's state is its vectors, their values and their two moments.
  const int state_tiles = tables.state_tiles = 4 * divide_up(tables.slots, blocks);
  layout.workspace_tiles = Index{blocks} * state_tiles;
  tables.shared_state = layout.shared_bytes + state_tiles * tile_bytes <= tiling.shared_budget;
  if (tables.shared_state) layout.shared_bytes += state_tiles * tile_bytes;
}

}  // namespace matchstick::detail::fused
