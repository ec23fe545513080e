#include "kernels/src/fused/plan.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/internal/activation.hpp"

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
    for (int layer = 0; layer < layers_; ++layer) add_weight_jobs(layer);
    plan_.weight_jobs = static_cast<int>(plan_.jobs.size());
    for (int layer = 0; layer < layers_; ++layer) add_bias_jobs(layer);
    if (tiling.form == Form::crowded) add_patches();
    plan_.plain = plan_.shape.steps[0].empty() &&
                  std::ranges::all_of(std::span(whole_).subspan(1, layers_), &Stage::plain);
    plan_.packed_tiles = packed_.used;
    if (tiling.holds_weights()) {
      size_resident_memory();
    } else {
      const int rounds = (tiles_for(plan_.shape.batch_size) - 1) / row_tiles_at_once + 1;
      plan_.trace_pitch = rounds * row_tiles_at_once;
      plan_.trace_tiles = Index{trace_.used} * plan_.trace_pitch;
      plan_.loss_slots = Index{lanes} * plan_.trace_pitch;
      plan_.shared_tiles *= tiling.row_tiles();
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
  /// much as reading 24 weight tiles, and the loss needs whole rows.
  bool divides(int stage) const {
    if (plan_.tiling.cluster == 1 || stage == layers_) return false;
    if (boundary_of(stage) == 0 || stage == 2 * layers_ - 1) return true;
    const auto large = [&](int s) { return whole_[s].packed.count > 24; };
    // A delta that is sent lands on another block's slope, so that block must not compute it.
    return large(stage) || (stage > 1 && stage < layers_ && large(2 * layers_ - stage));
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
    const bool relu = count == 1 && steps[0].kind == activation_formula<activation::Relu>.index;
    stage.plain = s < layers_ ? relu : count == 0 && !plan_.shape.softmax && stage.own.count == 1;
  }

  /// Blocks of a cluster write to each other at any time, so each staged output has its own place,
  /// except that a delta replaces its slope.
  /// Streamed stages take turns at two places, so that the widest network fits 99 KB.
  void place_values() {
    int widest[2] = {};
    for (int s = 0; s <= 2 * layers_; ++s) {
      widest[s % 2] = std::max(widest[s % 2], whole_[s].own.count);
    }
    if (!staged()) shared_.take(widest[0] + widest[1]);
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage& stage = whole_[s];
      stage.input = s > 0 ? whole_[s - 1].output : 0;
      stage.sends = divides(s) && s < 2 * layers_ - 1;
      if (s > layers_) {
        stage.slopes = whole_[boundary_of(s)].slopes;
        stage.plain = whole_[boundary_of(s)].plain;
      } else if (s > 0 && s < layers_) {
        // A ReLU's slopes follow from its outputs, which are in the trace anyway.
        stage.slopes = !staged() && stage.plain
                           ? whole_[s + 1].trace
                           : (staged() ? shared_ : trace_).take(stage.own.count);
        stage.sends_slopes = stage.sends && !divides(2 * layers_ - s);
      }
      stage.output = s % 2 * widest[0];
      if (staged()) stage.output = s > layers_ ? stage.slopes : shared_.take(stage.own.count);
    }
  }

  Span share_of(int count, int rank) const {
    const int share = (count + plan_.tiling.cluster - 1) / plan_.tiling.cluster;
    const int first = std::min(count, rank * share);
    return {first, std::min(share, count - first)};
  }

  void add_block(int rank) {
    for (int s = 0; s <= 2 * layers_; ++s) {
      Stage stage = whole_[s];
      if (divides(s)) stage.own = share_of(stage.own.count, rank);
      stage.traced = share_of(stage.depth, rank);
      stage.packed = {stage.packed.first + stage.own.first * stride_of(s),
                      stage.own.count * stride_of(s)};
      stage.weights = stage.packed.first;
      stage.late = s >= plan_.tiling.first_late;
      stage.awaited = stage.packed.count;
      if (s > 0 && whole_[s - 1].sends) {
        stage.awaited += stage.depth * (whole_[s - 1].sends_slopes ? 2 : 1);
      }
      plan_.stages.push_back(stage);
    }
    plan_.shared_tiles = std::max(plan_.shared_tiles, shared_.used);
    if (staged()) stage_weights(std::span(plan_.stages).last(whole_.size()));
  }

  /// The first layer's weights come last, so that the late ones may run on past their end.
  void stage_weights(std::span<Stage> stages) {
    Counter early = shared_;
    for (Stage& stage : stages.subspan(2)) {
      if (!stage.late) stage.weights = early.take(stage.packed.count);
    }
    Counter late = early;
    stages[1].weights = early.take(stages[1].packed.count);
    for (Stage& stage : stages) {
      if (stage.late) stage.weights = late.take(stage.packed.count);
    }
    plan_.shared_tiles = std::max({plan_.shared_tiles, early.used, late.used});
  }

  void size_resident_memory() {
    const Tiling& tiling = plan_.tiling;
    const int jobs = static_cast<int>(plan_.jobs.size());
    // Three float32 numbers for each parameter, where eight jobs of biases fill half a tile.
    const int state = 3 * (2 * plan_.weight_jobs + (jobs - plan_.weight_jobs + 7) / 8);
    plan_.shared_tiles = layers_ * resident_layer_tiles + (tiling.shared_state ? state : 0);
    plan_.trace_tiles = tiling.form == Form::whole ? state : Index{2} * tiling.blocks * jobs;
    plan_.loss_slots = Index{tiling.blocks} * resident_groups * resident_width * lanes;
  }

  int within(int boundary, int tile) const {
    return std::min(tile_side, whole_[boundary].width - tile * tile_side);
  }

  /// Some rows of tiles go side by side, so that adjacent jobs read few columns of the trace.
  void add_weight_jobs(int layer) {
    const DenseLayer& dense = plan_.shape.layers[layer];
    const Stage& forward = whole_[layer + 1];
    const Stage& backward = whole_[2 * layers_ - layer];
    const auto pitch = static_cast<int>(dense.pitch);
    constexpr int band = Patch::max_columns / 2;
    for (int first = 0; first < forward.own.count; first += band) {
      for (int in = 0; in < forward.depth; ++in) {
        for (int out = first; out < std::min(first + band, forward.own.count); ++out) {
          plan_.jobs.push_back(
              {.left = backward.trace + out,
               .right = forward.trace + in,
               .offset = static_cast<int>(dense.weights) + (out * pitch + in) * tile_side,
               .pitch = pitch,
               .rows = within(layer + 1, out),
               .columns = within(layer, in),
               .forward = forward.packed.first + out * stride_of(layer + 1) + in,
               .backward = layer > 0 ? backward.packed.first + in * backward.depth + out : -1,
               .layer = layer,
               .out = out,
               .in = in});
        }
      }
    }
  }

  void add_bias_jobs(int layer) {
    const Stage& forward = whole_[layer + 1];
    for (int out = 0; out < forward.own.count; ++out) {
      plan_.jobs.push_back(
          {.left = ones_column,
           .right = whole_[2 * layers_ - layer].trace + out,
           .offset = static_cast<int>(plan_.shape.layers[layer].biases) + out * tile_side,
           .rows = tile_side,
           .columns = within(layer + 1, out),
           .forward = forward.packed.first + out * stride_of(layer + 1) + forward.depth,
           .layer = layer,
           .out = out});
    }
  }

  /// Each takes as many of the next jobs as it can.
  void add_patches() {
    std::vector<int> columns;
    int count = max_warps;
    const auto is_new = [&](int column) { return std::ranges::count(columns, column) == 0; };
    for (Job job : plan_.jobs) {
      if (count == max_warps ||
          std::ssize(columns) + int{is_new(job.left)} + int{is_new(job.right)} >
              Patch::max_columns) {
        std::ranges::fill(plan_.patches.emplace_back().columns, -1);
        columns.clear();
        count = 0;
      }
      for (int* column : {&job.left, &job.right}) {
        if (is_new(*column)) columns.push_back(*column);
        *column = static_cast<int>(std::ranges::find(columns, *column) - columns.begin());
      }
      std::ranges::copy(columns, plan_.patches.back().columns);
      plan_.patches.back().jobs[count++] = job;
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

Plan make_plan(const Shape& shape, const Tiling& tiling) { return Planner(shape, tiling).finish(); }

}  // namespace matchstick::detail::fused
