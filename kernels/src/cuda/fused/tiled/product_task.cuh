#pragma once

// A warp's task in a stage of the row pass that is a product: the product itself, what the layers
// after it do to each tile, and the passing on of the result.

#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/tiled/block.cuh"
#include "kernels/src/cuda/fused/tiled/product.cuh"

namespace matchstick::detail::fused {

/// Unless `Ending` is 0, it is the task's flags among `Task::endings`.
template <class Block, std::uint32_t Ending = 0>
class ProductTask {
 public:
  MATCHSTICK_DEVICE ProductTask(const Block& block, const Task& task)
      : block_(block), task_(task) {}

  MATCHSTICK_DEVICE void run() {
#pragma unroll 1
    while (true) {
      compute_tile();
      if (--task_.tiles == 0) return;
      task_.tile += block_.warps;
      task_.saved += block_.warps;
      task_.weights += block_.warps * (task_.depth + int{has(Task::biased)});
      task_.mask += block_.warps * row_tiles;
      task_.output += block_.warps * (has(Task::partial) ? 2 * row_tiles : row_tiles);
    }
  }

 private:
  static constexpr int row_tiles = Block::row_tiles;
  static constexpr bool may_activate = Block::general && row_tiles == 1;

  struct ReadyActivation {
    ElementwiseOp op;
    FloatTile dropout_factors;
  };

  MATCHSTICK_DEVICE bool has(Task::Flags flag) const {
    const bool is_known = Ending != 0 && (flag & Task::endings) != 0;
    return ((is_known ? Ending : task_.flags) & flag) != 0;
  }

  MATCHSTICK_DEVICE void compute_tile() {
    Product<row_tiles> product(shared_member().packed + task_.weights * lanes + lane_index(),
                               task_.depth, has(Task::biased));
    let_next_kernel_start();
    const ReadyActivation activation = prepare_activation();
    FloatTile sums[row_tiles];
    product.multiply(sums, block_.operands, block_.tiles + task_.input,
                     [&] { block_.wait(block_.end_of(task_.stage - 1)); });
    if (has(Task::partial)) {
      each_half_of(sums, task_.output,
                   [](float(&half)[4], SharedTile at) { at.store(bit_cast<Tile>(half)); });
      (has(Task::reduces) ? block_.terms_of(task_.stage) : end()).arrive();
      return;
    }
    if (has(Task::reduces)) add_terms(sums, task_.terms);
#pragma unroll 1
    for (int r = 0; r < row_tiles; ++r) {
      const Tile result = finish(sums[0], r, activation);
      const SharedTile to = block_.tiles + (task_.output + r);
      to.store_if(has(Task::publishes), result);
      if (has(Task::sends)) block_.send(end(), to, result);
      if (r == row_tiles - 1) end().arrive();
      if (has(Task::saves)) block_.save(task_.saved, r, result);
      shift_down(sums);
    }
  }

  MATCHSTICK_DEVICE Barrier end() const { return block_.end_of(task_.stage); }

  /// Pairs each half of the sums with its place in a float32 matrix in shared memory.
  template <class Visit>
  MATCHSTICK_DEVICE void each_half_of(FloatTile (&sums)[row_tiles], int offset,
                                      const Visit& visit) const {
    repeat<2 * row_tiles>(
        [&](int i) { visit(sums[i % row_tiles].at[i / row_tiles], block_.tiles + (offset + i)); });
  }

  /// Adds the other warps' terms, as many at a time as there are registers for.
  MATCHSTICK_DEVICE void add_terms(FloatTile (&sums)[row_tiles], Span terms) const {
    constexpr int at_once = row_tiles == 1 ? 3 : 1;
    block_.terms_of(task_.stage).wait();
#pragma unroll 1
    do {
      repeat<at_once>([&](int k) {
        each_half_of(sums, terms.first + 2 * row_tiles * k, [&](float(&half)[4], SharedTile at) {
          const Tile term = k == 0 ? at.load() : at.load_if(k < terms.count);
          repeat<4>([&](int i) { half[i] += __uint_as_float(term.words[i]); });
        });
      });
      terms.first += 2 * row_tiles * at_once;
    } while ((terms.count -= at_once) > 0);
  }

  /// Turns a tile of sums into the next stage's operand.
  MATCHSTICK_DEVICE Tile finish(FloatTile sums, int r, const ReadyActivation& activation) const {
    const Operands operands = block_.operands;
    const SharedTile mask = block_.tiles + (task_.mask + r);
    if (!Block::general || has(Task::relu) || has(Task::relu_backward)) {
      const Tile forward = operands.round</*Relu=*/true>(sums);
      const Tile backward =
          through_relu(operands.round(sums), mask.load_if(has(Task::relu_backward)));
      return has(Task::relu) ? forward : backward;
    }
    if (has(Task::times_derivatives)) {
      sums *= operands.widen(mask.load());
    } else if (may_activate && has(Task::activates)) {
      FloatTile derivatives = activation.dropout_factors;
      activate(sums, derivatives, activation.op);
      sums *= activation.dropout_factors;
      store_derivatives(mask, operands.round(derivatives), has(Task::sends_derivatives));
    } else {
      apply_ops(sums, r);
    }
    return operands.round(sums);
  }

  /// Drawing a dropout's mask takes longer than the product, so it is done while the weights load.
  MATCHSTICK_DEVICE ReadyActivation prepare_activation() const {
    const Stage& stage = block_.stage(task_.stage);
    const Span ops =
        may_activate && has(Task::activates) ? block_.op(stage.span.first).span : Span{};
    const DeviceMember& member = shared_member();
    ReadyActivation ready{member.elementwise[ops.first], filled_with(1)};
    if (ops.count == 2) {
      const ElementwiseOp& dropout = member.elementwise[ops.first + 1];
      const std::uint32_t step = block_.step_number;
      FloatTile unused{};
      drop(unused, ready.dropout_factors, dropout.mask, {member.seed, dropout.sequence, &step},
           stage.width, {block_.row_tile, task_.tile});
    }
    return ready;
  }

  MATCHSTICK_DEVICE void store_derivatives(SharedTile to, const Tile& tile, bool sends) const {
    sends ? block_.send(end(), to, tile) : to.store(tile);
  }

  MATCHSTICK_DEVICE void apply_ops(FloatTile& values, int r) const {
    using Kind = TileOp::Kind;
    const Span ops = block_.stage(task_.stage).span;
    const int width = block_.stage(task_.stage).width;
    const int tile = task_.tile;
    const Operands operands = block_.operands;
#pragma unroll 1
    for (int i = 0; i < ops.count; ++i) {
      const TileOp op = block_.op(ops.first + i);
      const auto vector = [&](int which) {
        const int index = op.span.first + 2 * tile + which;
        return from_biases(load_from_l2(shared_member().packed + index * lanes + lane_index()));
      };
      if (__builtin_expect(op.kind == Kind::elementwise, 1)) {
        const FloatTile derivatives =
            apply_elementwise(values, shared_member(), op.span, block_.step_number, width,
                              {block_.row_tile + r, tile});
        const Tile rounded = operands.round(derivatives);
        if (op.place >= 0 && !op.precise) {
          store_derivatives(block_.tiles + (op.place + tile * row_tiles + r), rounded, op.sends);
        } else if (op.precise) {
          block_.floats_at(op.place, tile, r).store(derivatives);
        } else if (op.place != nowhere) {
          *block_.at(op.place, tile, r) = rounded;
        }
      } else if (op.kind == Kind::times_derivatives) {
        values *= operands.widen(*block_.at(op.place, tile, r));
      } else if (op.kind == Kind::keep) {
        block_.floats_at(op.place, tile, r).store(values);
      } else if (op.kind == Kind::add) {
        values += block_.floats_at(op.place, tile, r).load();
      } else if (op.kind == Kind::scale_shift) {
        const FloatTile shifts = vector(1);
        values *= vector(0);
        values += shifts;
      } else if (op.kind == Kind::scale_shift_backward) {
        const FloatTile scales = vector(0);
        FloatTile at_scales = block_.floats_at(op.place, tile, r).load();
        at_scales *= values;
        block_.save(op.span.count + tile, r, operands.round(at_scales));
        block_.save(op.span.count + tiles_for(width) + tile, r, operands.round(values));
        values *= scales;
      } else if (block_.step.planar.gradients != nullptr) {
        store_input_gradient(block_.step.planar, operands.round(values),
                             (block_.row_tile + r) * tile_side, width, tile);
      }
    }
  }

  const Block& block_;
  Task task_;
};

/// The kernels for ReLUs have a copy of the code for each common ending, so that they branch before
/// the wait for the inputs, and not after it.
template <class Block>
MATCHSTICK_DEVICE void product_task(const Block& block, const Task& task) {
  if constexpr (!Block::general) {
    const std::uint32_t ending = task.flags & Task::endings;
    if (ending == Task::relu) return ProductTask<Block, Task::relu>(block, task).run();
    if (ending == Task::relu_backward)
      return ProductTask<Block, Task::relu_backward>(block, task).run();
    if (ending == Task::partial) return ProductTask<Block, Task::partial>(block, task).run();
  }
  ProductTask<Block>(block, task).run();
}

}  // namespace matchstick::detail::fused
