#include "kernels/src/cuda/fused/planning/layout.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace matchstick::detail::fused {
namespace {

/// Hands out consecutive indices.
struct Allocator {
  int used = 0;
  int allocate(int count) { return std::exchange(used, used + count); }
};

/// Builds the tables. Boundary 0 is the network's input, and boundary i is the output of the i-th
/// dense layer.
class LayoutBuilder {
 public:
  LayoutBuilder(const Network& network, const Tiling& tiling)
      : layout_{network, tiling}, layers_(static_cast<int>(network.dense.size())) {
    saved_.allocate(ones_column + 1);
    for (const Index width : network.widths) tiles_.push_back(tiles_for(width));
    for (int s = 0; s <= 2 * layers_; ++s) add_stage(s);
    place_activations();
  }

  Layout finish() {
    const Tiling& tiling = layout_.tiling;
    for (int rank = 0; rank < tiling.cluster; ++rank) add_block(rank);
    for (int layer = 0; layer < layers_; ++layer) add_weight_tiles(layer);
    layout_.weight_tiles = static_cast<int>(layout_.parameter_tiles.size());
    for (int layer = 0; layer < layers_; ++layer) add_bias_tiles(layer);
    if (tiling.form == Form::tall_l2) add_groups();
    layout_.fast_path =
        layout_.network.elementwise[0].empty() &&
        std::ranges::all_of(std::span(stages_).subspan(1, layers_), &Stage::fast_path);
    layout_.packed_tiles = packed_.used;
    if (tiling.keeps_gradient_in_registers()) {
      size_resident_memory();
    } else {
      layout_.saved_pitch = round_up(tiles_for(layout_.network.batch_size), row_tiles_at_once);
      layout_.workspace_tiles = Index{saved_.used} * layout_.saved_pitch;
      layout_.loss_slots = Index{lanes} * layout_.saved_pitch;
      layout_.shared_tiles *= tiling.row_tiles();
    }
    return std::move(layout_);
  }

 private:
  bool clustered() const { return layout_.tiling.form == Form::cluster; }
  int boundary_of(int stage) const { return stage <= layers_ ? stage : 2 * layers_ - stage; }
  /// Returns the number of packed tiles for each output tile. In a forward stage, the last holds
  /// the biases.
  int stride_of(int stage) const {
    return stages_[stage].input_tiles + static_cast<int>(stage > 0 && stage <= layers_);
  }

  /// Decides whether the blocks of a cluster divide a stage's outputs. Sending the outputs to the
  /// other blocks costs about as much as reading 24 weight tiles, and the loss needs whole rows.
  bool divides(int stage) const {
    if (layout_.tiling.cluster == 1 || stage == layers_) return false;
    if (boundary_of(stage) == 0 || stage == 2 * layers_ - 1) return true;
    const auto large = [&](int s) { return stages_[s].packed.count > 24; };
    // A gradient that is sent overwrites the receiver's derivatives. So if a backward stage is
    // divided, its forward stage is too, and the receiver never computes those derivatives.
    return large(stage) || (stage > 1 && stage < layers_ && large(2 * layers_ - stage));
  }

  /// Adds a stage as it would be if one block ran all of it.
  void add_stage(int s) {
    const int boundary = boundary_of(s);
    Stage& stage = stages_.emplace_back();
    stage.outputs = {0, s == 2 * layers_ ? 0 : tiles_[boundary]};
    stage.width = static_cast<int>(layout_.network.widths[boundary]);
    stage.input_tiles = s > 0 ? tiles_[boundary_of(s - 1)] : 0;
    stage.saved_input = saved_.allocate(stage.input_tiles);
    stage.packed.count = stage.outputs.count * stride_of(s);
    stage.packed.first = packed_.allocate(stage.packed.count);
    if (s > layers_) return;
    const std::vector<ElementwiseLayer>& elementwise = layout_.network.elementwise[s];
    const int count = static_cast<int>(elementwise.size());
    stage.elementwise = {elementwise_.allocate(count), count};
    const bool single_relu =
        count == 1 && elementwise[0].activation == activation_formula<activation::Relu>;
    stage.fast_path = s < layers_
                          ? single_relu
                          : count == 0 && !layout_.network.softmax && stage.outputs.count == 1;
  }

  /// The blocks of a cluster write to each other at any time, so in the cluster form each output
  /// has its own place, except that a gradient overwrites its derivatives. In the L2 forms the
  /// stages alternate between two buffers, so that wide networks fit in 99 KB.
  void place_activations() {
    int widest[2] = {};
    for (int s = 0; s <= 2 * layers_; ++s) {
      widest[s % 2] = std::max(widest[s % 2], stages_[s].outputs.count);
    }
    if (!clustered()) shared_.allocate(widest[0] + widest[1]);
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage& stage = stages_[s];
      stage.input = s > 0 ? stages_[s - 1].output : 0;
      stage.sends = divides(s) && s < 2 * layers_ - 1;
      if (s > layers_) {
        stage.derivatives = stages_[boundary_of(s)].derivatives;
        stage.fast_path = stages_[boundary_of(s)].fast_path;
      } else if (s > 0 && s < layers_) {
        // A ReLU's derivatives follow from its outputs, which are saved anyway.
        stage.derivatives = !clustered() && stage.fast_path
                                ? stages_[s + 1].saved_input
                                : (clustered() ? shared_ : saved_).allocate(stage.outputs.count);
        stage.sends_derivatives = stage.sends && !divides(2 * layers_ - s);
      }
      stage.output = s % 2 * widest[0];
      if (clustered())
        stage.output = s > layers_ ? stage.derivatives : shared_.allocate(stage.outputs.count);
    }
  }

  Span share_of(int count, int rank) const {
    const int share = divide_up(count, layout_.tiling.cluster);
    const int first = std::min(count, rank * share);
    return {first, std::min(share, count - first)};
  }

  void add_block(int rank) {
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage stage = stages_[s];
      if (divides(s)) stage.outputs = share_of(stage.outputs.count, rank);
      stage.to_save = share_of(stage.input_tiles, rank);
      stage.packed = {stage.packed.first + stage.outputs.first * stride_of(s),
                      stage.outputs.count * stride_of(s)};
      stage.weights = stage.packed.first;
      stage.deferred = s >= layout_.tiling.first_deferred;
      stage.expected_tiles = stage.packed.count;
      if (s > 0 && stages_[s - 1].sends) {
        stage.expected_tiles += stage.input_tiles * (stages_[s - 1].sends_derivatives ? 2 : 1);
      }
      layout_.stages.push_back(stage);
    }
    layout_.shared_tiles = std::max(layout_.shared_tiles, shared_.used);
    if (clustered()) place_weights(std::span(layout_.stages).last(stages_.size()));
  }

  /// The first layer's weights come last, so that the deferred ones may extend past their end.
  void place_weights(std::span<Stage> stages) {
    Allocator early = shared_;
    for (Stage& stage : stages.subspan(2)) {
      if (!stage.deferred) stage.weights = early.allocate(stage.packed.count);
    }
    Allocator deferred = early;
    stages[1].weights = early.allocate(stages[1].packed.count);
    for (Stage& stage : stages) {
      if (stage.deferred) stage.weights = deferred.allocate(stage.packed.count);
    }
    layout_.shared_tiles = std::max({layout_.shared_tiles, early.used, deferred.used});
  }

  void size_resident_memory() {
    const Tiling& tiling = layout_.tiling;
    const int count = static_cast<int>(layout_.parameter_tiles.size());
    // Each parameter has a value and two moments in float32. Eight tiles of biases share one slot.
    const int state = 3 * (2 * layout_.weight_tiles + divide_up(count - layout_.weight_tiles, 8));
    layout_.shared_tiles = layers_ * resident_layer_tiles + (tiling.shared_state ? state : 0);
    layout_.workspace_tiles =
        tiling.form == Form::persistent ? state : Index{2} * tiling.blocks * count;
    layout_.loss_slots = Index{tiling.blocks} * resident_warpgroups * resident_width * lanes;
  }

  int features_in(int boundary, int tile) const {
    return std::min(tile_side, stages_[boundary].width - tile * tile_side);
  }

  /// The tiles are listed in columns of four, so that adjacent tiles read few saved columns.
  void add_weight_tiles(int layer) {
    const DenseLayer& dense = layout_.network.dense[layer];
    const Stage& forward = stages_[layer + 1];
    const Stage& backward = stages_[2 * layers_ - layer];
    const auto pitch = static_cast<int>(dense.pitch);
    constexpr int side_by_side = TileGroup::max_columns / 2;
    for (int first = 0; first < forward.outputs.count; first += side_by_side) {
      for (int in = 0; in < forward.input_tiles; ++in) {
        for (int out = first; out < std::min(first + side_by_side, forward.outputs.count); ++out) {
          layout_.parameter_tiles.push_back(
              {.left = backward.saved_input + out,
               .right = forward.saved_input + in,
               .offset = static_cast<int>(dense.weights) + (out * pitch + in) * tile_side,
               .pitch = pitch,
               .rows = features_in(layer + 1, out),
               .columns = features_in(layer, in),
               .forward = forward.packed.first + out * stride_of(layer + 1) + in,
               .backward = layer > 0 ? backward.packed.first + in * backward.input_tiles + out : -1,
               .layer = layer,
               .out = out,
               .in = in});
        }
      }
    }
  }

  void add_bias_tiles(int layer) {
    const Stage& forward = stages_[layer + 1];
    for (int out = 0; out < forward.outputs.count; ++out) {
      layout_.parameter_tiles.push_back(
          {.left = ones_column,
           .right = stages_[2 * layers_ - layer].saved_input + out,
           .offset = static_cast<int>(layout_.network.dense[layer].biases) + out * tile_side,
           .rows = tile_side,
           .columns = features_in(layer + 1, out),
           .forward = forward.packed.first + out * stride_of(layer + 1) + forward.input_tiles,
           .layer = layer,
           .out = out});
    }
  }

  /// Each group takes as many of the next tiles as it can.
  void add_groups() {
    std::vector<int> columns;
    int count = max_warps;
    const auto is_new = [&](int column) { return std::ranges::count(columns, column) == 0; };
    for (ParameterTile tile : layout_.parameter_tiles) {
      if (count == max_warps ||
          std::ssize(columns) + int{is_new(tile.left)} + int{is_new(tile.right)} >
              TileGroup::max_columns) {
        std::ranges::fill(layout_.groups.emplace_back().columns, -1);
        columns.clear();
        count = 0;
      }
      for (int* column : {&tile.left, &tile.right}) {
        if (is_new(*column)) columns.push_back(*column);
        *column = static_cast<int>(std::ranges::find(columns, *column) - columns.begin());
      }
      std::ranges::copy(columns, layout_.groups.back().columns);
      layout_.groups.back().parameter_tiles[count++] = tile;
    }
  }

  Layout layout_;
  int layers_;
  std::vector<int> tiles_;     ///< The width of each boundary, in tiles.
  std::vector<Stage> stages_;  ///< The stages before they are divided among a cluster.
  Allocator shared_;
  Allocator packed_;
  Allocator saved_;
  Allocator elementwise_;
};

}  // namespace

Layout make_layout(const Network& network, const Tiling& tiling) {
  return LayoutBuilder(network, tiling).finish();
}

}  // namespace matchstick::detail::fused
