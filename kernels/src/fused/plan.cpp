#include "kernels/src/fused/plan.hpp"

#include <algorithm>
#include <utility>

#include "kernels/src/operations/activation_list.hpp"

namespace matchstick::detail::fused {
namespace {

/// Hands out consecutive places.
struct Counter {
  int used = 0;
  int take(int count) { return std::exchange(used, used + count); }
};

/// Makes the tables. A *boundary* is the input, which is 0, or a dense layer's output.
class Planner {
 public:
  Planner(const Shape& shape, const Tiling& tiling)
      : plan_{shape, tiling}, layers_(static_cast<int>(shape.layers.size())) {
    trace_.take(ones_column + 1);
    for (const Index width : shape.widths) tiles_.push_back(tiles_for(width));
    for (int s = 0; s <= 2 * layers_; ++s) add_stage(s);
    place_values();
  }

  Plan finish() {
    const Tiling& tiling = plan_.tiling;
    for (int rank = 0; rank < tiling.cluster; ++rank) add_block(rank);
    for (int layer = 0; layer < layers_; ++layer) add_jobs(layer);
    plan_.packed_tiles = packed_.used;
    if (tiling.form == Form::resident) {  // it leaves each block's float32 gradient
      plan_.trace_tiles = Index{2} * tiling.blocks * std::ssize(plan_.jobs);
      plan_.loss_slots = Index{tiling.blocks} * resident_groups * resident_width * lanes;
    } else {
      plan_.trace_tiles = Index{trace_.used} * tiles_for(plan_.shape.batch_size);
      plan_.loss_slots = Index{lanes} * tiles_for(plan_.shape.batch_size);
    }
    return std::move(plan_);
  }

 private:
  bool staged() const { return plan_.tiling.form == Form::staged; }
  int boundary_of(int stage) const { return stage <= layers_ ? stage : 2 * layers_ - stage; }
  /// Weight tiles for each output tile: a forward product's last one is the bias.
  int stride_of(int stage) const {
    return whole_[stage].depth + static_cast<int>(stage > 0 && stage <= layers_);
  }

  /// Whether the blocks of a cluster divide a stage's outputs. Sending them round costs about as
  /// much as reading 64 weight tiles, and the loss needs whole rows.
  bool divides(int stage) const {
    if (plan_.tiling.cluster == 1 || stage == layers_) return false;
    return boundary_of(stage) == 0 || stage == 2 * layers_ - 1 ||
           whole_[stage].packed.count > plan_.tiling.large;
  }

  /// The stage as one block would run all of it.
  void add_stage(int s) {
    const int boundary = boundary_of(s);
    Stage& stage = whole_.emplace_back();
    stage.own = {0, s == 2 * layers_ ? 0 : tiles_[boundary]};
    stage.width = static_cast<int>(plan_.shape.widths[boundary]);
    stage.depth = s > 0 ? tiles_[boundary_of(s - 1)] : 0;
    stage.trace = trace_.take(stage.depth);
    stage.packed.count = stage.own.count * stride_of(s);
    stage.packed.first = packed_.take(stage.packed.count);
    if (s > layers_) return;
    const std::vector<ElementStep>& steps = plan_.shape.steps[s];
    const int count = static_cast<int>(steps.size());
    stage.steps = {steps_.take(count), count};
    stage.only_relu = count == 1 && steps[0].kind == activation_named(activation::Relu::name);
  }

  /// Blocks of a cluster write to each other at any time, so each staged output has its own place.
  /// Streamed stages take turns at two places, so that the widest network fits 99 KB.
  void place_values() {
    int widest[2] = {};
    for (int s = 0; s <= 2 * layers_; ++s) {
      widest[s % 2] = std::max(widest[s % 2], whole_[s].own.count);
    }
    if (!staged()) shared_.take(widest[0] + widest[1]);
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage& stage = whole_[s];
      stage.output = staged() ? shared_.take(stage.own.count) : s % 2 * widest[0];
      stage.input = s > 0 ? whole_[s - 1].output : 0;
      stage.sends = divides(s) && s < 2 * layers_ - 1;
      if (s > layers_) {
        stage.slopes = whole_[boundary_of(s)].slopes;
      } else if (s > 0 && s < layers_) {
        stage.slopes = (staged() ? shared_ : trace_).take(stage.own.count);
        stage.sends_slopes = stage.sends && !divides(2 * layers_ - s);
      }
    }
  }

  Span share_of(int count, int rank) const {
    const int share = (count + plan_.tiling.cluster - 1) / plan_.tiling.cluster;
    const int first = std::min(count, rank * share);
    return {first, std::min(share, count - first)};
  }

  void add_block(int rank) {
    Counter shared = shared_;
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage stage = whole_[s];
      if (divides(s)) stage.own = share_of(stage.own.count, rank);
      stage.traced = share_of(stage.depth, rank);
      stage.packed = {stage.packed.first + stage.own.first * stride_of(s),
                      stage.own.count * stride_of(s)};
      stage.weights = staged() ? shared.take(stage.packed.count) : stage.packed.first;
      stage.awaited = stage.packed.count;
      if (s > 0 && whole_[s - 1].sends) {
        stage.awaited += stage.depth * (whole_[s - 1].sends_slopes ? 2 : 1);
      }
      plan_.stages.push_back(stage);
    }
    plan_.shared_tiles = std::max(plan_.shared_tiles, shared.used);
  }

  void add_jobs(int layer) {
    const DenseLayer& dense = plan_.shape.layers[layer];
    const Stage& forward = whole_[layer + 1];
    const Stage& backward = whole_[2 * layers_ - layer];
    const auto within = [&](int boundary, int tile) {
      return std::min(tile_side, whole_[boundary].width - tile * tile_side);
    };
    const auto pitch = static_cast<int>(dense.pitch);
    for (int out = 0; out < forward.own.count; ++out) {
      for (int in = 0; in < forward.depth; ++in) {
        plan_.jobs.push_back(
            {.left = backward.trace + out,
             .right = forward.trace + in,
             .offset = static_cast<int>(dense.weights) + (out * pitch + in) * tile_side,
             .pitch = pitch,
             .rows = within(layer + 1, out),
             .columns = within(layer, in),
             .backward = layer > 0 ? backward.packed.first + in * backward.depth + out : -1});
      }
      plan_.jobs.push_back({.left = ones_column,
                            .right = backward.trace + out,
                            .offset = static_cast<int>(dense.biases) + out * tile_side,
                            .rows = tile_side,
                            .columns = within(layer + 1, out)});
    }
  }

  Plan plan_;
  int layers_;
  std::vector<int> tiles_;  ///< of each boundary
  std::vector<Stage> whole_;
  Counter shared_;
  Counter packed_;
  Counter trace_;
  Counter steps_;
};

}  // namespace

std::optional<int> activation_named(std::string_view name) {
  std::vector<std::string_view> names;
#define MATCHSTICK_ADD_NAME(Activation) names.push_back(Activation::name)
  MATCHSTICK_EACH_ACTIVATION(MATCHSTICK_ADD_NAME);
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
}

Plan make_plan(const Shape& shape, const Tiling& tiling) { return Planner(shape, tiling).finish(); }

}  // namespace matchstick::detail::fused
