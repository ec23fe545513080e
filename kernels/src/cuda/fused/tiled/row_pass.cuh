#pragma once

// The first kernel of a step in the tiled form. A block, or a cluster of blocks, takes a few tiles
// of rows forward, through the loss and back. The activations are in shared memory, and a warp
// computes each tile of a layer's output. For the weight pass, it saves every layer's input and
// output gradient, transposed, as [column of 16 features][tile of 16 rows].
//
// A step is a few microseconds of latency, with little arithmetic. So whatever doesn't depend on
// the weights is done before the previous step ends, all the weights that fit in shared memory are
// then fetched at once, and a warp loads its next weights before it waits for its next inputs.

#include "kernels/src/cuda/fused/elementwise.cuh"
#include "kernels/src/cuda/fused/tiled/product.cuh"
#include "kernels/src/cuda/fused/tiled/row_stages.cuh"

namespace matchstick::detail::fused {

template <Variant V, int Rows>
class RowPass {
 public:
  MATCHSTICK_DEVICE RowPass(const StepArguments& step, Tile* shared)
      : step_(step), block_(step, shared), reader_(step) {}

  MATCHSTICK_DEVICE void run() {
    const TileRows rows = reader_.rows_from((block_.row_tile + block_.warp % Rows) * tile_side);
    set_up();
    gather(rows);
    sync_block();

    // The last warps have the least to compute, so they start the first copies.
    const int stage_count = step_.tiled.stage_count;
    const int copied_stage = block_.warps - 1 - block_.warp;
    const Stage copied = block_.stage(min(copied_stage, stage_count - 1));
    const bool copies = copied_stage < stage_count && copied.staged.count > 0 && lane_index() == 0;
    const Task* tasks = block_.template table_at<Task>(step_.tiled.program_at) + block_.warp;
    const Tile* packed = shared_member().packed;
    StepScale scale{block_.operands.fp16, LossScale(0), static_cast<float>(step_.rows)};
#pragma unroll 1
    for (int s = 1; s < stage_count; ++s) {
      const Task task = tasks[s * block_.warps];
      // This is in the loop so that what the compiler hoists out of the loop comes before the wait.
      if (s == 1) {
        wait_for_previous_kernel();
        if (copies) {
          block_.weights_barrier(copied_stage)
              .copy(shared_address(block_.shared + copied.staged_at * lanes),
                    packed + copied.staged.first * lanes, copied.staged.count);
        }
        __syncwarp();
        let_next_kernel_start();
        scale = StepScale::of(block_.operands, shared_member(), block_.step_number, step_.rows);
      }
      if (task.flags & Task::by_rows) {
        row_stage(block_.stage(s), scale);
      } else {
        product_stage(s, task, packed + lane_index());
      }
      if (s == 1) save_inputs();
    }
  }

 private:
  using Block = RowBlock<V, Rows>;

  MATCHSTICK_DEVICE void set_up() {
    const TiledTables& tables = step_.tiled;
    load_member(step_, /*meanwhile=*/[&] {
      copy_as_block(block_.template table_at<Tile>(tables.program_at),
                    tables.programs + block_.rank * (tables.program_bytes / sizeof(Tile)),
                    tables.program_bytes);
    });
    sync_block();
    if (const int s = static_cast<int>(threadIdx.x); s < tables.stage_count) {
      const auto prepare = [](Barrier barrier, int tiles) {
        if (tiles == 0) return;
        barrier.initialize();
        barrier.expect(tiles * tile_bytes);
      };
      prepare(block_.weights_barrier(s), block_.stage(s).staged.count);
      prepare(block_.inputs_barrier(s), block_.stage(s).received_tiles);
    }
    __syncwarp();
    if (step_.cluster > 1) sync_cluster();
    block_.saved = shared_member().workspace + Index{block_.row_tile} * lanes + lane_index();
  }

  /// Each tile of rows has its share of the warps. The first of those load the inputs, and the last
  /// the targets.
  MATCHSTICK_DEVICE void gather(const TileRows& rows) {
    constexpr int most = 4;
    const int r = block_.warp % Rows;
    const int warp = block_.warp / Rows;
    const int warps = block_.warps / Rows;
    const Stage stage = block_.stage(0);
    const int at_once = stage.span.count <= warps ? 1 : stage.span.count <= 2 * warps ? 2 : most;
#pragma unroll 1
    for (int done = warp * at_once; done < stage.span.count; done += warps * at_once) {
      const Span span{stage.span.first + done, min(at_once, stage.span.count - done)};
      FloatTile loaded[most] = {};
      reader_.load_inputs(loaded, rows, (block_.row_tile + r) * tile_side, stage.width, span);
#pragma unroll 1
      for (int tile = span.first; tile < span.first + span.count; ++tile) {
        if (Block::general && stage.values != nowhere) {
          block_.floats_at(stage.values, tile, r)
              .store(reader_.values_of(loaded[0], block_.operands));
        } else {
          const Tile operand = reader_.operand_of(loaded[0], block_.operands);
          const SharedTile to = block_.tiles + (stage.output + tile * Rows + r);
          stage.sends ? block_.send(0, to, operand) : to.store(operand);
        }
        shift_down(loaded);
      }
    }

    const Stage& loss = block_.stage(step_.tiled.loss_stage);
    const int row = r * tile_side + segment_row();
#pragma unroll 1
    for (int tile = warps - 1 - warp; tile < tiles_for(loss.width); tile += warps) {
      Targets targets{};
      reader_.load_targets(targets, rows, loss.width, tile);
      targets.expand_class(step_, loss.width, tile);
      float* to = block_.element(loss.second, row, tile * tile_side + segment_feature());
      repeat<8>([&](int i) { to[i] = targets.values[i]; });
      if (tile == 0 && segment_feature() == 0)
        block_.row_weights()[row] =
            block_.row_tile * tile_side + row < step_.rows ? targets.weight : 0;
    }
  }

  /// This can't be part of the gather, since the previous weight pass still reads the columns then.
  MATCHSTICK_DEVICE void save_inputs() const {
    const Stage& stage = block_.stage(0);
    if (Block::general && stage.saved < 0) return;
#pragma unroll 1
    for (int i = block_.warps - 1 - block_.warp; i < stage.span.count * Rows; i += block_.warps) {
      block_.save(stage.saved + stage.span.first + i / Rows, i % Rows,
                  (block_.tiles + (stage.output + stage.span.first * Rows + i)).load());
    }
  }

  MATCHSTICK_DEVICE void row_stage(const Stage& stage, const StepScale& scale) const {
    if (!Block::general || (stage.kind == Stage::Kind::loss && stage.width <= tile_side)) {
      loss_stage<1, tile_side>(block_, stage, scale);
    } else if constexpr (Block::general) {
      if (stage.kind != Stage::Kind::loss) return normalize_stage(block_, stage);
      if (stage.width <= 2 * tile_side) return loss_stage<2, tile_side>(block_, stage, scale);
      loss_stage<max_outputs / lanes, lanes>(block_, stage, scale);
    }
  }

  MATCHSTICK_DEVICE void product_stage(int s, Task task, const Tile* packed) const {
    const auto has = [&](Task::Flags flag) { return (task.flags & flag) != 0; };
    const auto wait_for_inputs = [&] {
      has(Task::receives) ? block_.inputs_barrier(s).wait_for_cluster() : sync_block();
    };
    if (task.tiles == 0) {
      wait_for_inputs();
      if (has(Task::reduces)) sync_block();
      return;
    }
    if (has(Task::staged)) block_.weights_barrier(s).wait();
    const Operands operands = block_.operands;
    const SharedTile inputs = block_.tiles + task.input;
    bool has_waited = false;
#pragma unroll 1
    while (true) {
      const WeightTile weights = WeightTile{block_.tiles, packed, has(Task::staged)} + task.weights;
      FloatTile sums[Rows];
      if (Rows == 1 && has(Task::is_short)) {
        sums[0] = task.depth <= 4 ? short_product<4>(operands, task.depth, has(Task::biased),
                                                     inputs, weights.shared, wait_for_inputs)
                                  : short_product<8>(operands, task.depth, has(Task::biased),
                                                     inputs, weights.shared, wait_for_inputs);
      } else {
        product(sums, operands, task.depth, has(Task::biased), inputs, weights, [&] {
          if (!has_waited) wait_for_inputs();
          has_waited = true;
        });
      }
      if (has(Task::partial)) {
        each_half_of(sums, task.output,
                     [](float(&half)[4], SharedTile at) { at.store(bit_cast<Tile>(half)); });
        if (has(Task::reduces)) sync_block();
      } else {
        if (has(Task::reduces)) add_terms(sums, task.terms);
#pragma unroll 1
        for (int r = 0; r < Rows; ++r) {
          finish(s, task, sums[0], r);
          shift_down(sums);
        }
      }
      if (--task.tiles == 0) return;
      task.tile += block_.warps;
      task.saved += block_.warps;
      task.weights += task.weights_step;
      task.mask += block_.warps * Rows;
      task.output += block_.warps * (has(Task::partial) ? 2 * Rows : Rows);
    }
  }

  /// Pairs each half of the sums with its place in a float32 matrix in shared memory.
  template <class Visit>
  MATCHSTICK_DEVICE void each_half_of(FloatTile (&sums)[Rows], int offset,
                                      const Visit& visit) const {
    repeat<2 * Rows>(
        [&](int i) { visit(sums[i % Rows].at[i / Rows], block_.tiles + (offset + i)); });
  }

  MATCHSTICK_DEVICE void add_terms(FloatTile (&sums)[Rows], Span terms) const {
    sync_block();
#pragma unroll 1
    do {
      each_half_of(sums, terms.first, [](float(&half)[4], SharedTile at) {
        const Tile term = at.load();
        repeat<4>([&](int i) { half[i] += __uint_as_float(term.words[i]); });
      });
      terms.first += 2 * Rows;
    } while (--terms.count > 0);
  }

  /// Turns a tile of sums into the next stage's operand.
  MATCHSTICK_DEVICE void finish(int s, const Task& task, FloatTile sums, int r) const {
    Tile result;
    if (task.flags & Task::relu) {
      result = block_.operands.template round</*Relu=*/true>(sums);
    } else if (!Block::general || task.flags & Task::relu_backward) {
      result = through_relu(block_.operands.round(sums), (block_.tiles + (task.mask + r)).load());
    } else {
      if (task.flags & Task::times_derivatives) {
        sums *= block_.operands.widen((block_.tiles + (task.mask + r)).load());
      } else {
        apply_ops(s, sums, task.tile, r);
      }
      result = block_.operands.round(sums);
    }
    const SharedTile to = block_.tiles + (task.output + r);
    to.store_if((task.flags & Task::publishes) != 0, result);
    if (task.flags & Task::sends) block_.send(s, to, result);
    if (task.flags & Task::saves) block_.save(task.saved, r, result);
  }

  MATCHSTICK_DEVICE void apply_ops(int s, FloatTile& values, int tile, int r) const {
    using Kind = TileOp::Kind;
    const Span ops = block_.stage(s).span;
    const int width = block_.stage(s).width;
    const Operands operands = block_.operands;
#pragma unroll 1
    for (int i = 0; i < ops.count; ++i) {
      const TileOp op = block_.template table_at<TileOp>(step_.tiled.ops_at)[ops.first + i];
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
          const SharedTile to = block_.tiles + (op.place + tile * Rows + r);
          op.sends ? block_.send(s, to, rounded) : to.store(rounded);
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
      } else if (step_.planar.gradients != nullptr) {
        store_input_gradient(step_.planar, operands.round(values),
                             (block_.row_tile + r) * tile_side, width, tile);
      }
    }
  }

  const StepArguments& step_;
  Block block_;
  BatchReader reader_;
};

template <Variant V, int Rows = 1>
__global__ void __launch_bounds__(max_warps* lanes, 1)
    row_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ Tile shared_tiles[];
  RowPass<V, Rows>(step, shared_tiles).run();
}

}  // namespace matchstick::detail::fused
