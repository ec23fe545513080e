#include "kernels/src/cuda/fused/planning/tiled_stages.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <utility>

namespace matchstick::detail::fused {
namespace {

/// Goes forward through the network and back. Boundary 0 is the network's input, and boundary i is
/// the output of the i-th dense layer.
class StageLister {
 public:
  StageLister(const Network& network, const Tiling& tiling)
      : network_(network),
        tiling_(tiling),
        layers_(static_cast<int>(network.dense.size())),
        lowest_(network.planar_inputs || std::ranges::any_of(network.inner[0], is_norm) ? 0 : 1),
        boundaries_(layers_ + 1) {}

  StageList list() {
    gather();
    for (int b = 1; b < layers_; ++b) hidden_layer(b);
    output_layer();
    for (int b = layers_ - 1; b >= lowest_; --b) backward(b);
    for (int layer = 0; layer < layers_; ++layer) add_weight_tiles(layer);
    for (int b = 1; b <= layers_; ++b) {
      const WholeStage& product = list_.stages[boundaries_[b].forward];
      add_vector_tiles(network_.dense[b - 1].biases, product.stage.width,
                       boundaries_[b].saved_gradient, product.packed + product.depth,
                       product.row_length());
    }
    return std::move(list_);
  }

 private:
  using Op = TileOp::Kind;

  struct BoundaryNotes {
    int forward = 0;  ///< These two are the stages of the products that arrive here.
    int backward = -1;
    Place values = nowhere;
    int saved_values = 0;
    int saved_gradient = 0;
    std::vector<std::function<void()>> undo;  ///< Each adds a layer's part to the backward stage.
  };

  static bool is_norm(const InnerLayer& layer) { return std::holds_alternative<LayerNorm>(layer); }
  static int take(int& used, int count) { return std::exchange(used, used + count); }

  int tiles_at(int b) const { return tiles_for(network_.widths[b]); }
  int now() const { return static_cast<int>(list_.stages.size()) - 1; }
  WholeStage& current() { return list_.stages.back(); }
  bool takes_relu_path(int b) const {
    return b > 0 && !tiling_.spills && is_single_relu(network_.inner[b]);
  }
  bool takes_activation_path(int b) const {
    const std::vector<InnerLayer>& layers = network_.inner[b];
    const bool drops = layers.size() == 2 && std::holds_alternative<Dropout>(layers[1]);
    return tiling_.row_tiles == 1 && !tiling_.spills && (layers.size() == 1 || drops) &&
           std::holds_alternative<Activation>(layers[0]);
  }

  /// Sending a stage's outputs round a cluster costs about as much as reading 10 tiles of weights.
  bool is_worth_dividing(int weight_tiles) const {
    return tiling_.cluster > 1 && weight_tiles > 10;
  }
  bool fans_out(int b) const {
    return b > lowest_ && takes_relu_path(b) && tiles_at(b + 1) == 1 && tiling_.row_tiles == 1 &&
           tiles_at(b) <= fan_out_tiles * tiling_.warps;
  }
  /// The last stage sends nothing.
  bool divides_backward(int b) const {
    return !fans_out(b) &&
           is_worth_dividing(b == lowest_ ? INT_MAX : tiles_at(b) * tiles_at(b + 1));
  }

  void begin(Stage::Kind kind, int width) {
    list_.stages.push_back({{.kind = kind, .width = width, .saved = -1}});
    current().stage.span.first = static_cast<int>(list_.ops.size());
  }

  Place matrix(int tiles, bool may_spill) {
    list_.matrices.push_back({tiles, may_spill, now(), now()});
    return static_cast<Place>(list_.matrices.size()) - 1;
  }
  Place floats(bool may_spill = true) { return matrix(2 * current().tiles(), may_spill); }
  /// The kernel looks for the matrices of a narrow loss only in shared memory.
  Place loss_matrix() { return matrix(2 * tiles_at(layers_), tiles_at(layers_) > 2); }
  Place used(Place place) {
    if (place != nowhere) list_.matrices[place].last_stage = now();
    return place;
  }

  Place add(TileOp op) {
    list_.ops.push_back(op);
    ++current().stage.span.count;
    return used(op.place);
  }

  /// Begins a stage with no weights, which takes up values that an earlier stage kept.
  void resume(Place values) {
    const WholeStage before = current();
    begin(Stage::Kind::product, before.stage.width);
    current().divided = before.divided;
    add({.kind = Op::add, .place = values});
  }

  /// Begins a product of the last operand. Warps that would be idle share its tiles, until none
  /// has more than `deepest` tiles of inputs.
  void product(int b, int depth, bool biased, bool divided, int deepest) {
    const Place input = current().stage.output;
    begin(Stage::Kind::product, static_cast<int>(network_.widths[b]));
    WholeStage& stage = current();
    stage.divided = divided;
    stage.depth = depth;
    stage.biased = biased;
    stage.input = used(input);
    stage.packed = take(list_.packed_tiles, stage.tiles() * stage.row_length());
    const int share = divide_up(stage.tiles(), divided ? tiling_.cluster : 1);
    const int wanted = std::clamp(tiling_.warps / share, 1, divide_up(depth, deepest));
    stage.splits = divide_up(depth, divide_up(depth, wanted));
    if (stage.splits > 1) stage.terms = matrix(2 * share * stage.splits, /*may_spill=*/false);
  }

  /// Makes the stage's result the next product's operand, and returns its first saved column.
  int end_in_operand(bool is_read = true) {
    Stage& stage = current().stage;
    if (is_read) stage.output = matrix(current().tiles(), /*may_spill=*/false);
    stage.sends = is_read && current().divided;
    return stage.saved = take(list_.saved_columns, current().tiles());
  }

  void end_forward(int b) {
    boundaries_[b].saved_values = end_in_operand();
    boundaries_[b].values = current().stage.output;
  }

  void gather() {
    begin(Stage::Kind::gather, static_cast<int>(network_.widths[0]));
    current().divided = tiling_.cluster > 1;
    targets_ = loss_matrix();
    if (!network_.inner[0].empty()) {
      resume(current().stage.values = floats());
      inner_layers(0);
    }
    end_forward(0);
  }

  void hidden_layer(int b) {
    const bool divided = is_worth_dividing(tiles_at(b) * (tiles_at(b - 1) + 1));
    product(b, tiles_at(b - 1), /*biased=*/true, divided, held_weight_tiles(tiling_.row_tiles));
    boundaries_[b].forward = now();
    if (takes_relu_path(b)) {
      current().finish = Task::relu;
      ++elementwise_;
    } else {
      inner_layers(b);
      if (takes_activation_path(b)) {
        current().finish =
            Task::activates | (list_.ops.back().sends ? Task::sends_derivatives : 0U);
        current().mask = list_.ops.back().place;
      }
    }
    end_forward(b);
  }

  void inner_layers(int b) {
    const std::vector<InnerLayer>& layers = network_.inner[b];
    auto& undo = boundaries_[b].undo;
    for (auto layer = layers.begin(); layer != layers.end();) {
      if (is_elementwise(*layer)) {
        const auto end = std::find_if_not(layer, layers.end(), is_elementwise);
        const auto count = static_cast<int>(end - std::exchange(layer, end));
        const bool needed = b >= lowest_;
        const Place derivatives = add({.kind = Op::elementwise,
                                       .sends = needed && current().divided && !divides_backward(b),
                                       .place = needed ? matrix(tiles_at(b), true) : nowhere,
                                       .span = {take(elementwise_, count), count}});
        undo.emplace_back(
            [=, this] { add({.kind = Op::times_derivatives, .place = derivatives}); });
        continue;
      }
      if (const auto* norm = std::get_if<LayerNorm>(&*layer)) {
        undo.push_back(layer_norm(*norm));
      } else if (const auto* fork = std::get_if<Fork>(&*layer)) {
        keep_skipped(fork->block);
        undo.emplace_back([=, this] { add_skipped(fork->block); });
      } else {
        const Index block = std::get<Join>(*layer).block;
        add_skipped(block);
        undo.emplace_back([=, this] { keep_skipped(block); });
      }
      ++layer;
    }
  }

  void keep_skipped(Index block) { skipped_[block] = add({.kind = Op::keep, .place = floats()}); }
  void add_skipped(Index block) { add({.kind = Op::add, .place = skipped_.at(block)}); }

  /// Adds the forward stages, and returns a function that adds the backward ones.
  std::function<void()> layer_norm(const LayerNorm& norm) {
    const int width = current().stage.width;
    const int tiles = current().tiles();
    const Place inputs = add({.kind = Op::keep, .place = floats()});
    begin(Stage::Kind::normalize, width);
    Stage& stage = current().stage;
    stage.values = used(inputs);
    const Place outputs = stage.second = floats();
    const Place scales = stage.third = matrix(1, /*may_spill=*/false);
    stage.epsilon = static_cast<float>(norm.epsilon);
    resume(outputs);
    const int packed = take(list_.packed_tiles, 2 * tiles);
    const int saved = take(list_.saved_columns, 2 * tiles);
    add({.kind = Op::scale_shift, .span = {packed}});
    add_vector_tiles(norm.scales, width, saved, packed, 2);
    add_vector_tiles(norm.shifts, width, saved + tiles, packed + 1, 2);
    return [=, this] {
      add({.kind = Op::scale_shift_backward, .place = outputs, .span = {packed, saved}});
      const Place gradient = add({.kind = Op::keep, .place = floats()});
      begin(Stage::Kind::normalize_backward, width);
      current().stage.values = used(gradient);
      current().stage.second = used(outputs);
      current().stage.third = used(scales);
      resume(gradient);
    };
  }

  /// Without element-wise operations, the loss adds up the warps' terms as it reads them.
  void output_layer() {
    product(layers_, tiles_at(layers_ - 1), /*biased=*/true, false, /*deepest=*/4);
    boundaries_[layers_].forward = now();
    Stage loss{.kind = Stage::Kind::loss, .width = current().stage.width, .second = targets_};
    if (const auto count = static_cast<int>(network_.inner[layers_].size()); count == 0) {
      current().finish = Task::partial;
      if (current().splits == 1) current().terms = floats(/*may_spill=*/false);
      loss.values = current().terms;
      loss.splits = current().splits;
    } else {
      loss.third = add({.kind = Op::elementwise,
                        .precise = true,
                        .place = loss_matrix(),
                        .span = {elementwise_, count}});
      loss.values = add({.kind = Op::keep, .place = loss_matrix()});
    }
    list_.stages.push_back({loss});
    for (const Place place : {loss.values, loss.second, loss.third}) used(place);
    boundaries_[layers_].saved_gradient = end_in_operand();
  }

  void backward(int b) {
    product(b, tiles_at(b + 1), /*biased=*/false, divides_backward(b),
            held_weight_tiles(tiling_.row_tiles));
    boundaries_[b].backward = now();
    if (takes_relu_path(b)) {
      current().finish = fans_out(b) ? Task::fans_out : Task::relu_backward;
      current().mask = used(boundaries_[b].values);
    }
    for (const auto& undo : std::views::reverse(boundaries_[b].undo)) undo();
    const Span ops = current().stage.span;
    if (b > 0 && ops.count == 1 && list_.ops.back().kind == Op::times_derivatives &&
        !tiling_.spills) {
      current().finish = Task::times_derivatives;
      current().mask = list_.ops.back().place;
    }
    if (b > 0) {
      boundaries_[b].saved_gradient = end_in_operand(/*is_read=*/b > lowest_);
    } else if (network_.planar_inputs) {
      add({.kind = Op::store_input_gradient});
    }
  }

  static int features_in(int width, int tile) {
    return std::min(tile_side, width - tile * tile_side);
  }

  /// The tiles are listed in columns of four, so that adjacent tiles read few saved columns.
  void add_weight_tiles(int layer) {
    const DenseLayer& dense = network_.dense[layer];
    const BoundaryNotes& below = boundaries_[layer];
    const BoundaryNotes& above = boundaries_[layer + 1];
    const WholeStage& forward = list_.stages[above.forward];
    const auto pitch = static_cast<int>(dense.pitch);
    constexpr int side_by_side = TileGroup::max_columns / 2;
    for (int first = 0; first < forward.tiles(); first += side_by_side) {
      for (int in = 0; in < forward.depth; ++in) {
        for (int out = first; out < std::min(first + side_by_side, forward.tiles()); ++out) {
          list_.parameter_tiles.push_back(
              {.left = above.saved_gradient + out,
               .right = below.saved_values + in,
               .offset = static_cast<int>(dense.weights) + (out * pitch + in) * tile_side,
               .pitch = pitch,
               .rows = features_in(forward.stage.width, out),
               .columns = features_in(static_cast<int>(network_.widths[layer]), in),
               .forward = forward.packed + out * forward.row_length() + in,
               .backward = below.backward < 0
                               ? -1
                               : list_.stages[below.backward].packed + in * forward.tiles() + out});
        }
      }
    }
  }

  /// A vector's gradient is the sums of some saved columns.
  void add_vector_tiles(Index offset, int width, int saved, int packed, int packed_step) {
    for (int tile = 0; tile < tiles_for(width); ++tile) {
      list_.parameter_tiles.push_back({.left = ones_column,
                                       .right = saved + tile,
                                       .offset = static_cast<int>(offset) + tile * tile_side,
                                       .rows = tile_side,
                                       .columns = features_in(width, tile),
                                       .forward = packed + tile * packed_step});
    }
  }

  const Network& network_;
  const Tiling& tiling_;
  int layers_;
  int lowest_;  ///< The lowest boundary that needs a gradient.
  std::vector<BoundaryNotes> boundaries_;
  std::map<Index, Place> skipped_;  ///< For each residual block, what goes round it.
  Place targets_ = nowhere;
  int elementwise_ = 0;
  StageList list_;
};

}  // namespace

StageList list_stages(const Network& network, const Tiling& tiling) {
  return StageLister(network, tiling).list();
}

}  // namespace matchstick::detail::fused
