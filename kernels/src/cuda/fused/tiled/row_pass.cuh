#pragma once

// The first kernel of a step in the tiled form. A block, or a cluster of blocks, takes a few tiles
// of rows forward, through the loss and back. The activations are in shared memory, and a warp
// computes each tile of a layer's output. For the weight pass, it saves every layer's input and
// output gradient, transposed, as [column of 16 features][tile of 16 rows].
//
// A step is a few microseconds of latency, with little arithmetic. So successive stages go to
// different warps where there are enough, and no barrier holds up the whole block. Each warp reads
// its next task and loads its weights while earlier stages run, and then waits only for its inputs.

#include <cuda_pipeline_primitives.h>

#include "kernels/src/cuda/fused/tiled/fan_out_task.cuh"
#include "kernels/src/cuda/fused/tiled/gather.cuh"
#include "kernels/src/cuda/fused/tiled/loss_task.cuh"
#include "kernels/src/cuda/fused/tiled/normalize_task.cuh"
#include "kernels/src/cuda/fused/tiled/product_task.cuh"

namespace matchstick::detail::fused {

/// Starts to copy the member and the block's program to shared memory.
template <class Block>
MATCHSTICK_DEVICE void start_copying_tables(const Block& block) {
  const auto copy = [](void* to, const void* from, unsigned bytes) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < bytes / sizeof(Tile); i += blockDim.x) {
      __pipeline_memcpy_async(static_cast<Tile*>(to) + i, static_cast<const Tile*>(from) + i,
                              sizeof(Tile));
    }
  };
  const TiledTables& tables = block.step.tiled;
  copy(block.template table_at<Tile>(tables.program_at),
       tables.programs + block.rank * (tables.program_bytes / sizeof(Tile)), tables.program_bytes);
  copy(&shared_member(), block.step.members + blockIdx.y, sizeof(DeviceMember));
  __pipeline_commit();
}

/// Waits for those copies, and readies the stages' barriers. The lanes of a warp could only take
/// turns at that, so each barrier goes to another warp.
template <class Block>
MATCHSTICK_DEVICE void finish_setting_up(Block& block) {
  __pipeline_wait_prior(0);
  sync_block();
#pragma unroll 1
  for (int i = block.warp; i < 2 * block.step.tiled.stage_count; i += block.warps) {
    const Stage& stage = block.stage(i / 2);
    const int tiles = i % 2 == 0 ? stage.received_tiles : 0;
    const int warps = i % 2 == 0 ? stage.arrivals : max(stage.term_arrivals, 1);
    const Barrier barrier = i % 2 == 0 ? block.end_of(i / 2) : block.terms_of(i / 2);
    if (lane_index() == 0) {
      barrier.initialize(warps * lanes + int{tiles > 0});
      if (tiles > 0) barrier.expect(tiles * tile_bytes);
    }
    __syncwarp();
  }
  block.step.cluster > 1 ? sync_cluster() : sync_block();
  block.saved = shared_member().workspace + Index{block.row_tile} * lanes + lane_index();
}

/// Runs any task but a product.
template <class Block>
MATCHSTICK_DEVICE void run_by_rows(const Block& block, const Task& task) {
  const Stage stage = block.stage(task.stage);
  if (stage.kind == Stage::Kind::gather) {
    save_inputs(block, task);
  } else if (stage.kind == Stage::Kind::product) {
    block.wait(block.end_of(task.stage - 1));
    block.end_of(task.stage).arrive();
  } else if (!Block::general || (stage.kind == Stage::Kind::loss && stage.width <= tile_side)) {
    loss_task<tile_side>(block, stage, task);
  } else if constexpr (Block::general) {
    if (stage.kind != Stage::Kind::loss) return normalize_task(block, stage, task);
    if (stage.width <= 2 * tile_side) return loss_task<2 * tile_side>(block, stage, task);
    loss_task<max_outputs>(block, stage, task);
  }
}

template <Variant V, int Rows = 1>
__global__ void __launch_bounds__(max_warps* lanes, 1)
    row_pass(const __grid_constant__ StepArguments step) {
  extern __shared__ Tile shared_tiles[];
  RowBlock<V, Rows> block(step, shared_tiles);
  start_copying_tables(block);
  const Gather gather(block);
  finish_setting_up(block);
  gather.run();
  const Task* next = block.template table_at<Task>(step.tiled.program_at) + block.warp;
#pragma unroll 1
  for (Task task = *next; task.tiles > 0; task = *(next += block.warps)) {
    if (task.flags & Task::by_rows) {
      run_by_rows(block, task);
    } else if (Rows == 1 && task.flags & Task::fans_out) {
      fan_out_task(block, task);
    } else {
      product_task(block, task);
    }
  }
}

}  // namespace matchstick::detail::fused
