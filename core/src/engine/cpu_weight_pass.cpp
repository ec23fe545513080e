#include "core/src/engine/cpu_weight_pass.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

constexpr Index most_rows_in_product = BlockProduct<float>::max_rows;
constexpr Index fewest_shard_rows = 64;

}  // namespace

CpuLayout::CpuLayout(const Graph& graph, Index batch_size) {
  Index values_per_row = graph.inputs();
  Index weights = 0;
  const std::vector<BlockStage> stages = fuse_stages(graph, /*training=*/true);
  for (const BlockStage& stage : stages) {
    const Index width = graph.widths[stage.output];
    values_per_row += 2 * width;
    if (stage.kind != BlockStage::Kind::product) continue;
    weights += width * graph.widths[graph.nodes[stage.node].inputs[0]];
  }
  multiplications_per_row = weights + 8 * values_per_row;

  // A small network's shards are cheap, so even two pay. A larger one needs enough of them to
  // occupy the threads.
  constexpr Index small_network = 1 << 14;
  constexpr Index most_shards = 32;
  const bool is_small = weights <= small_network;
  const Index fewest_rows = round_up(2 * weights / values_per_row + 1, fewest_shard_rows);
  if (batch_size >= (is_small ? 2 : most_shards / 2) * fewest_rows) {
    shard_rows =
        std::max(fewest_rows, round_up(divide_up(batch_size, most_shards), fewest_shard_rows));
    shards = divide_up(batch_size, shard_rows);
  }
  block_rows = std::min(most_rows_in_product, batch_size);

  if (shards > 0 || batch_size > block_rows || stages.empty()) return;
  const Index units = graph.widths[stages[0].output];
  splits_first_layer = stages[0].kind == BlockStage::Kind::product && stages[0].is_trained &&
                       graph.inputs() * units > batch_size * (graph.inputs() / 2 + units);
}

CpuWeightPass::CpuWeightPass(Parameters& parameters, Optimizer& optimizer, const CpuLayout& layout,
                             Index batch_size, const VectorKernels& kernels)
    : kernels_(kernels), parameters_(parameters), optimizer_(optimizer), layout_(layout) {
  kept_.values.resize(graph_.widths.size());
  kept_.gradients.resize(graph_.widths.size());
  kept_.slopes.resize(graph_.widths.size());
  shard_sums_.resize(graph_.nodes.size());
  gradient_views_.resize(graph_.nodes.size());
  for (const Node& node : graph_.nodes) {
    const bool needs_own = node.trains && !node.primitive->is_product();
    const auto own = needs_own ? node.primitive->tuned({.with_gradients = true}) : nullptr;
    primitives_.push_back(own ? own : node.primitive);
  }
  const auto keep = [&](std::vector<Buffer>& list, Value value) {
    if (list[value].view().empty()) list[value] = padded_rows(batch_size, graph_.widths[value]);
  };
  for (const BlockStage& stage : fuse_stages(graph_, /*training=*/true)) {
    if (!stage.is_trained) continue;
    const bool is_product = stage.kind == BlockStage::Kind::product;
    (is_product ? products_ : others_).push_back(stage);
    gradient_views_[stage.node] = parameters.views(stage.node, gradients_.view());
    if (is_product && layout.shards > 0) {
      const Index units = graph_.widths[stage.output];
      shard_sums_[stage.node] =
          padded_rows(layout.shards, units * padded_pitch(inputs_of(stage)) + units);
      continue;
    }
    for (const Value input : graph_.nodes[stage.node].inputs) keep(kept_.values, input);
    const bool is_split = stage.node == 0 && layout.splits_first_layer;
    if (!is_product || is_split) keep(kept_.values, stage.output);
    if (is_split && stage.steps.needs_slopes()) keep(kept_.slopes, stage.output);
    keep(kept_.gradients, stage.output);
  }
  if (products_.empty() && others_.empty()) {
    reject("model.layers: has nothing to train; add a dense layer that is not frozen");
  }
}

Index CpuWeightPass::inputs_of(const BlockStage& stage) const {
  return graph_.widths[graph_.nodes[stage.node].inputs[0]];
}

std::pair<Strided<float>, float*> CpuWeightPass::shard_sums(const BlockStage& stage, Index shard) {
  const Strided<float> weights{strided(shard_sums_[stage.node].view()).at(shard, 0),
                               padded_pitch(inputs_of(stage))};
  return {weights, weights.at(graph_.widths[stage.output], 0)};
}

void CpuWeightPass::add_to_shards(const BlockNetwork& network, const RowBlock& block) {
  for (const BlockStage& stage : products_) {
    for (Index row = 0, rows = 0; row < block.rows; row += rows) {
      const auto [shard, done] = std::div(block.first + row, layout_.shard_rows);
      rows = std::min(layout_.shard_rows - done, block.rows - row);
      const bool adds = done > 0;
      const auto [weights, bias] = shard_sums(stage, shard);
      const Value input = graph_.nodes[stage.node].inputs[0];
      const Strided<float> above = strided(network.gradient(block, stage.output)).from(row, 0);
      const Index units = graph_.widths[stage.output];
      for (Index unit = 0; unit < units; unit += most_rows_in_product) {
        kernels_.multiply({.c = weights.from(unit, 0),
                           .a = above.transposed().from(unit, 0),
                           .b = strided(network.value(block, input)).from(row, 0),
                           .rows = std::min(most_rows_in_product, units - unit),
                           .columns = inputs_of(stage),
                           .depth = rows,
                           .adds_to_c = adds,
                           .b_is_padded = true,
                           .skips_zeros = true});
      }
      kernels_.sum_rows(bias, above, rows, units, adds);
    }
  }
}

void CpuWeightPass::take_step(Stream& stream, BlockNetwork& network, const RowBlock& batch,
                              Index parts, const StepState& state) {
  for (const BlockStage& stage : others_) {
    general_gradients(stream, network, batch, stage);
    update_from_stored(stream, stage, state);
  }
  run_products(stream, batch, parts, &state);
}

View CpuWeightPass::take_gradients(Stream& stream, BlockNetwork& network, const RowBlock& batch,
                                   Index parts) {
  for (const BlockStage& stage : others_) general_gradients(stream, network, batch, stage);
  run_products(stream, batch, parts, nullptr);
  return gradients_.view();
}

void CpuWeightPass::apply_gradients(Stream& stream, const StepState& state) {
  for (const BlockStage& stage : others_) update_from_stored(stream, stage, state);
  for (const BlockStage& stage : products_) update_from_stored(stream, stage, state);
}

void CpuWeightPass::general_gradients(Stream& stream, BlockNetwork& network, const RowBlock& batch,
                                      const BlockStage& stage) {
  const FlushSubnormals flush;
  primitives_[stage.node]->parameter_gradients(network.pass_of(stream, batch, stage),
                                               network.gradient(batch, stage.output),
                                               gradient_views_[stage.node]);
}

void CpuWeightPass::update_from_stored(Stream& stream, const BlockStage& stage,
                                       const StepState& state) {
  constexpr Index vectors_per_thread = 256;
  const ParameterRange& range = parameters_.range(stage.node);
  const auto update_part = [&](Index first_vector, Index end_vector) {
    const FlushSubnormals flush;
    const Index first = first_vector * widest_vector;
    const Index end = end_vector * widest_vector;
    const Index split = std::clamp(range.matrix_size, first, end);
    const Strided<const float> stored = strided(gradients_.view()).from(0, range.offset);
    update(range.offset, 0, true, stored.from(0, first), {0, first, 1, split - first}, state);
    update(range.offset, 0, false, stored.from(0, split), {0, split, 1, end - split}, state);
  };
  threads_of(stream).divide(range.size / widest_vector, vectors_per_thread, update_part);
}

/// Each part takes an equal share of each layer, and the same one in every step, so that its
/// moments stay in one core's cache. A share is made of *pieces*, which are at most a panel wide.
void CpuWeightPass::run_products(Stream& stream, const RowBlock& batch, Index parts,
                                 const StepState* state) {
  const Index panel = kernels_.panel_width;
  while (std::ssize(rooms_) < parts) {
    rooms_.push_back(padded_rows(most_rows_in_product, panel));
  }
  threads_of(stream).divide(parts, 1, [&](Index part, Index /*end*/) {
    const FlushSubnormals flush;
    const Strided<float> room = strided(rooms_[part].view());
    for (const BlockStage& stage : products_) {
      const Index units = graph_.widths[stage.output];
      const Index inputs = inputs_of(stage);
      for (Index column = 0; column < inputs; column += panel) {
        const Index columns = std::min(panel, inputs - column);
        const auto start_of = [&](Index some_part) {
          if (stage.node == 0 && layout_.splits_first_layer) {
            return first_unit_of(some_part, parts, units);
          }
          const Index weights_before = units * inputs * some_part / parts - units * column;
          return std::min(units,
                          round_up(std::max<Index>(weights_before, 0) / columns, widest_vector));
        };
        const Index end = start_of(part + 1);
        for (Index unit = start_of(part); unit < end; unit += most_rows_in_product) {
          const Region piece{unit, column, std::min(most_rows_in_product, end - unit), columns};
          run_piece(stage, batch, piece, room, state);
        }
      }
    }
  });
}

void CpuWeightPass::run_piece(const BlockStage& stage, const RowBlock& batch, const Region& piece,
                              Strided<float> room, const StepState* state) {
  const auto finish_weights = [&](const Region& done) {
    finish(stage, 0, room.from(done.row, 0),
           {piece.row + done.row, piece.column, done.rows, piece.columns}, state,
           piece.rows - done.row - done.rows);
  };
  Strided<const float> bias_terms;
  Index terms = batch.rows;
  if (layout_.shards > 0) {
    const auto [weights, bias] = shard_sums(stage, 0);
    const Index between_shards = shard_sums_[stage.node].view().row_stride;
    terms = divide_up(batch.rows, layout_.shard_rows);
    for (Index row = 0; row < piece.rows; ++row) {
      kernels_.sum_rows(room.at(row, 0),
                        {weights.at(piece.row + row, piece.column), between_shards}, terms,
                        piece.columns, /*adds=*/false);
    }
    finish_weights({0, 0, piece.rows, piece.columns});
    bias_terms = {bias + piece.row, between_shards};
  } else {
    const Value input = graph_.nodes[stage.node].inputs[0];
    bias_terms = strided(kept_.gradients[stage.output].view()).from(0, piece.row);
    kernels_.multiply({.c = room,
                       .a = bias_terms.transposed(),
                       .b = strided(kept_.values[input].view()).from(0, piece.column),
                       .rows = piece.rows,
                       .columns = piece.columns,
                       .depth = batch.rows,
                       .b_is_padded = true,
                       .skips_zeros = true,
                       .finish = RegionVisitor(&finish_weights)});
  }
  if (piece.column > 0) return;
  kernels_.sum_rows(room.data, bias_terms, terms, piece.rows, /*adds=*/false);
  finish(stage, 1, room, {0, piece.row, 1, piece.rows}, state);
}

/// The gradients start at the region's corner.
void CpuWeightPass::finish(const BlockStage& stage, std::size_t parameter,
                           Strided<const float> gradients, const Region& region,
                           const StepState* state, Index rows_after) {
  const auto [offset, pitch] = parameters_.range(stage.node).slots[parameter];
  if (state != nullptr)
    return update(offset, pitch, parameter == 0, gradients, region, *state, rows_after);
  const Strided<float> stored = strided(gradient_views_[stage.node][parameter]);
  for (Index row = 0; row < region.rows; ++row) {
    std::copy_n(gradients.at(row, 0), region.columns, stored.at(region.row + row, region.column));
  }
}

void CpuWeightPass::update(Index offset, Index pitch, bool is_matrix,
                           Strided<const float> gradients, const Region& region,
                           const StepState& state, Index rows_after) {
  const Index start = offset + region.row * pitch + region.column;
  kernels_.update({.rule = optimizer_.rule(0),
                   .state = state,
                   .decays = is_matrix || optimizer_.decays_biases(),
                   .gradients = gradients,
                   .parameters = {values_ + start, pitch},
                   .first_moments = first_moments_ + start,
                   .second_moments = second_moments_ != nullptr ? second_moments_ + start : nullptr,
                   .rows_after = rows_after},
                  region.rows, region.columns);
}

}  // namespace matchstick::detail
