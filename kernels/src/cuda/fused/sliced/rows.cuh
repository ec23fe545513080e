#pragma once

// The parts of a sliced step in which each warpgroup takes one row group: the forward pass, the
// loss, and the backward pass to the first hidden layer.

#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/loss.cuh"
#include "kernels/src/cuda/fused/sliced/block.cuh"

namespace matchstick::detail::fused {

template <class Block>
MATCHSTICK_DEVICE FloatTile load_biases(const Block& block, int offset, int tile) {
  return from_biases(SharedTile{block.biases(offset, tile)}.load());
}

/// Returns the dropout that follows a hidden layer's ReLU, or null.
template <class Block>
MATCHSTICK_DEVICE const ElementwiseOp* dropout_after(const SlicedLayer& layer) {
  if (!Block::general || layer.elementwise.count == 1) return nullptr;
  return shared_member().elementwise + layer.elementwise.first + 1;
}

/// Applies a hidden layer's ReLU and dropout to the sums of one slice, and rounds them.
template <class Block>
MATCHSTICK_DEVICE void activate_slice(const Block& block, const SlicedLayer& layer, int slice,
                                      std::uint32_t step_number, FloatStrip& sums, Strip& result) {
  if (const ElementwiseOp* dropout = dropout_after<Block>(layer)) {
    repeat<slice_tiles>([&](int k) {
      FloatTile unused{};
      drop(sums[k], unused, dropout->mask, {shared_member().seed, dropout->sequence, &step_number},
           layer.outputs, {block.row_tile(), slice * slice_tiles + k});
    });
  }
  repeat<slice_tiles>(
      [&](int k) { result[k] = block.operands().template round</*Relu=*/true>(sums[k]); });
}

/// Multiplies a gradient by the derivative of the units that are not zero, and rounds it.
template <class Block>
MATCHSTICK_DEVICE void round_gradient(const SlicedLayer& layer, FloatStrip& sums, Strip& result) {
  const Operands operands = Block::operands();
  if (const ElementwiseOp* dropout = dropout_after<Block>(layer)) {
    const FloatTile slopes = operands.widen(operands.round(filled_with(dropout->mask.scale)));
    repeat<slice_tiles>([&](int k) { sums[k] *= slopes; });
  }
  repeat<slice_tiles>([&](int k) { result[k] = operands.round(sums[k]); });
}

/// Computes 64 x 64 of the gradient at the middle layer's output, or of its transpose. Of `left`
/// and `right`, one has the gradient at the outputs, and the other the last weights.
template <class Block>
MATCHSTICK_DEVICE void second_gradients(const Block& block, const Tile& left, SharedMatrix right,
                                        ReluBits bits, Strip& result) {
  FloatStrip sums;
  start_wgmma_group<1>(
      [&](int k) { start_product<false, /*Adds=*/false>(block.operands(), sums, left, right, k); },
      sums);
  wait_wgmma_groups<0>(sums);
  round_gradient<Block>(block.step.sliced.middle, sums, result);
  repeat<slice_tiles>([&](int k) { result[k] = masked(result[k], bits.mask(k)); });
}

/// Computes the block's slice of the second hidden layer. Each block computes all of the first,
/// which is quicker than fetching it from the others.
template <class Block>
MATCHSTICK_DEVICE void forward(const Block& block, std::uint32_t step_number, Strip& activations) {
  const SlicedTables& layers = block.step.sliced;
  Strip inputs;
  repeat<slice_tiles>(
      [&](int k) { inputs[k] = block.rows_of(block.inputs(block.group, k)).load(0); });
  FloatStrip second;
  repeat<slice_tiles>(
      [&](int k) { second[k] = load_biases(block, SlicedMemory::middle_biases, k); });
  each_below(block.slices(), [&](int slice) {
    FloatStrip first;
    repeat<slice_tiles>([&](int k) {
      first[k] = load_biases(block, SlicedMemory::first_biases, slice * slice_tiles + k);
    });
    multiply_strip<false>(block.operands(), first, inputs, block.first_weights(slice));
    activate_slice(block, layers.first, slice, step_number, first, activations);
    if (slice == block.slice)
      store_strip(block.rows_of(block.first_activations(block.group)), activations);
    multiply_strip<false>(block.operands(), second, activations, block.forward_weights(slice));
  });
  activate_slice(block, layers.middle, block.slice, step_number, second, activations);
}

/// Sends the loss's block what the slice adds to the outputs, and every block the slice's masks.
template <class Block>
MATCHSTICK_DEVICE void send_outputs(const Block& block, const Strip& activations) {
  FloatTile outputs{};
  if (block.slice == 0) outputs = load_biases(block, SlicedMemory::last_biases, 0);
  multiply_strip<true>(block.operands(), outputs, activations, block.last_weights(block.slice));
  repeat<2>([&](int h) {
    block.loss_inbox().send(block.loss_block(), (block.partial_outputs(block.slice) + h).address,
                            bit_cast<Tile>(outputs.at[h]).words);
  });
  Strip by_unit;
  repeat<slice_tiles>([&](int k) { by_unit[k] = transposed(activations[k]); });
  const std::uint32_t masks[2] = {ReluBits::of(activations).word, ReluBits::of(by_unit).word};
  block.each_slice([&](int rank) {
    block.backward_inbox().send(rank, block.masks(block.slice, block.row_tile()), masks);
  });
}

/// Adds up the partial outputs, computes the loss, and sends its gradient to every block. Returns
/// the largest gradient for the loss scale.
template <class Block>
MATCHSTICK_DEVICE float send_loss_gradient(const Block& block, Targets targets, int rows,
                                           std::uint32_t step_number, const StepScale& scale) {
  const DeviceMember& member = shared_member();
  const SlicedLayer& layer = block.step.sliced.last;
  const int row = block.row_tile() * tile_side + segment_row();
  FloatTile outputs{};
  block.each_slice([&](int slice) {
    const SharedTile part = block.partial_outputs(slice);
    const Tile halves[2] = {part.load(), (part + 1).load()};
    outputs += bit_cast<FloatTile>(halves);
  });
  FloatTile derivatives = filled_with(1);
  if constexpr (Block::general) {
    derivatives = apply_elementwise(outputs, member, layer.elementwise, step_number, layer.outputs,
                                    {block.row_tile(), 0});
  }
  exchange_halves(outputs.at);
  const RowResult<8> result =
      row_loss(member.loss, Block::general && block.step.softmax,
               LaneGroup<8, 2>{layer.outputs - segment_feature()}, bit_cast<RowValues<8>>(outputs),
               bit_cast<RowValues<8>>(targets.values), row < rows ? targets.weight : 0);
  auto gradient = bit_cast<FloatTile>(result.gradient);
  exchange_halves(gradient.at);
  gradient *= derivatives;
  float peak = 0;
  const Tile rounded = scaled_operand(gradient, scale.factor(), block.operands(), peak);
  block.each_slice([&](int rank) {
    block.backward_inbox().send_tile(rank, block.output_gradients(block.group), block.warp, 0,
                                     rounded);
  });
  if (row < rows && segment_feature() == 0) add_in_background(member.losses + row, result.loss);
  __syncwarp();
  return peak;
}

/// Stores the gradient at the first layer's output for the block's slice. That needs the middle
/// layer's for all slices, which the block computes from their masks.
template <class Block>
MATCHSTICK_DEVICE void backward(const Block& block) {
  const Tile at_outputs = block.rows_of(block.output_gradients(block.group)).load(0);
  FloatStrip sums = {};
  Strip gradients;
  each_below(block.slices(), [&](int slice) {
    const ReluBits bits = *shared_pointer<ReluBits>(block.masks(slice, block.row_tile()));
    second_gradients(block, at_outputs, block.last_weights(slice), bits, gradients);
    multiply_strip<true>(block.operands(), sums, gradients, block.backward_weights(slice));
  });
  round_gradient<Block>(block.step.sliced.first, sums, gradients);
  repeat<slice_tiles>([&](int k) {
    gradients[k] =
        through_relu(gradients[k], block.rows_of(block.first_activations(block.group)).load(k));
  });
  store_strip(block.rows_of(block.first_gradients(block.group)), gradients);
}

}  // namespace matchstick::detail::fused
