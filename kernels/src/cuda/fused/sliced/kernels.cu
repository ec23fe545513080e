// The kernel of the sliced form, in which one cluster trains a member with two hidden layers for a
// whole chunk of steps. Each block owns a slice of both hidden layers.
//
// Blocks exchange data far more slowly than they multiply, so no activations cross between them.
// Each computes all of the first hidden layer for itself. The gradient at the second is a short
// product of the gradient at the outputs, so each computes all of that too, from one bit for each
// unit and row.

#include "kernels/src/cuda/fused/forms.cuh"
#include "kernels/src/cuda/fused/sliced/gradients.cuh"
#include "kernels/src/cuda/fused/sliced/inputs.cuh"
#include "kernels/src/cuda/fused/sliced/parameters.cuh"

namespace matchstick::detail::fused {
namespace {

template <class Block>
class SlicedTrainer {
 public:
  MATCHSTICK_DEVICE explicit SlicedTrainer(const Block& block) : block_(block) {}

  MATCHSTICK_DEVICE void run() {
    source_rows_ = reader_.rows_from(block_.row_tile() * tile_side);
    const GatheredInputs inputs(block_, reader_, source_rows_);
    block_.set_up();
    await_previous_kernel();
    if (Block::fp16) peak_ = __ldcg(shared_member().peaks->slots + step_number() % 4);
    tiles_.import_state();
    inputs.send_first_layer();
    finish_exchange();
#pragma unroll 1
    for (int done = 0; done < step_.rows_left; done += step_.rows) {
      train(done);
      ++count_;
      finish_exchange();
    }
    tiles_.export_state();
    if (Block::fp16 && blockIdx.x == 0 && threadIdx.x == 0)
      shared_member().peaks->set(step_number(), peak_);
    sync_cluster();  // No block may end while a copy from it is under way.
  }

 private:
  MATCHSTICK_DEVICE std::uint32_t step_number() const { return first_step_ + count_; }

  /// Trains on the batch that starts after so many of the kernel's rows.
  MATCHSTICK_DEVICE void train(int done) {
    const int rows = min(step_.rows, step_.rows_left - done);
    const StepScale scale{Block::fp16, LossScale(peak_), static_cast<float>(rows)};
    peak_ = scale.scale.decayed();
    const bool has_loss = block_.has_rows() && block_.loss_block() == block_.slice;
    Targets targets{};
    if (has_loss) reader_.load_targets(targets, source_rows_, step_.sliced.last.outputs, 0);
    source_rows_ = reader_.rows_from(done + step_.rows + block_.row_tile() * tile_side);
    block_.expect_outputs();

    Strip activations;
    if (block_.has_rows()) {
      forward(block_, step_number(), activations);
      send_outputs(block_, activations);
    }
    if (has_loss) {
      targets.expand_class(step_, step_.sliced.last.outputs, 0);
      block_.loss_inbox().wait_for_cluster(count_);
      peak_ = fmaxf(peak_, send_loss_gradient(block_, targets, rows, step_number(), scale));
    }
    block_.backward_inbox().wait_for_cluster(count_);
    fence_async_proxy();
    // A fence waits for the loads before it, so these start just after one.
    const GatheredInputs next_inputs(block_, reader_, source_rows_);
    if (block_.has_rows()) {
      store_strip(block_.second_activations(block_.group), block_.warp, activations);
      backward(block_);
    }
    fence_async_proxy();
    update(next_inputs, scale);
  }

  /// The first layer goes first, so that its operands travel while the middle layer is updated.
  MATCHSTICK_DEVICE void update(const GatheredInputs<Block>& next_inputs, const StepScale& scale) {
    const StepState now = step_.states[step_.index + count_];
    const auto update_tile = [&](int tile, TileState& state, const FloatTile& gradient) {
      peak_ = fmaxf(peak_, tiles_.update(tile, state, gradient, now, scale));
    };
    TileState state = tiles_.load(first_layer_tile);
    sync_block();
    const FloatTile first = first_layer_gradient(block_);
    FloatTile extra = extra_gradient(block_);
    const Tile last_weights = block_.last_weights(block_.group).load(block_.warp, 0);
    // Once all blocks are here, none reads the old weights or inputs again.
    arrive_at_cluster();
    update_tile(first_layer_tile, state, first);
    await_cluster();
    tiles_.publish(first_layer_tile, state.values());
    next_inputs.send_first_layer();

    if (block_.group < block_.slices()) {
      FloatStrip middle = {};
      middle_layer_gradient(block_, last_weights, middle, extra);
      TileState next = tiles_.load(0);
      repeat<slice_tiles>([&](int tile) {
        state = next;
        next = tiles_.load(tile + 1 < slice_tiles ? tile + 1 : extra_tile);
        update_tile(tile, state, middle[tile]);
        tiles_.publish(tile, state.values());
      });
      state = next;
    } else {
      state = tiles_.load(extra_tile);
    }
    update_tile(extra_tile, state, extra);
    tiles_.publish(extra_tile, state.values());
  }

  /// Waits until the block has all that the next step needs, and agrees on that step's peak.
  MATCHSTICK_DEVICE void finish_exchange() {
    block_.expect_weights();
    if (Block::fp16) {
      const float* own = Block::peaks() + block_.slice * sliced_warps + block_.row_tile();
      const std::uint32_t bits = __float_as_uint(max_of_warp(peak_));
      if (lane_index() < block_.slices())
        block_.forward_inbox().send(lane_index(), shared_address(own), bits);
      __syncwarp();
    }
    sync_cluster();
    block_.forward_inbox().wait_for_cluster(count_);
    fence_async_proxy();
    if (Block::fp16) {
      const float* peaks = Block::peaks() + lane_index();
      const float largest = fmaxf(peaks[0], block_.slices() == max_slices ? peaks[lanes] : 0);
      peak_ = fminf(max_of_warp(largest), max_peak);
    }
  }

  const Block& block_;
  const StepArguments& step_ = block_.step;
  BatchReader reader_{step_};
  OwnedTiles<Block> tiles_{block_};
  std::uint32_t first_step_ = step_.states[step_.index].step;
  int count_ = 0;  ///< The number of steps that the kernel has taken.
  float peak_ = 0;
  TileRows source_rows_;  ///< The warp's rows of the latest batch whose loads have started.
};

template <bool OnlyRelu, bool Fp16>
__global__ void __launch_bounds__(sliced_threads, 1)
    sliced_kernel([[maybe_unused]] const __grid_constant__ StepArguments step) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) char sliced_memory[];
    const SlicedBlock<OnlyRelu, Fp16> block(step, sliced_memory);
    SlicedTrainer(block).run();
  }
}

}  // namespace

std::span<const Kernel> sliced_kernels() {
  static const Kernel all[] = {sliced_kernel<false, false>, sliced_kernel<false, true>,
                               sliced_kernel<true, false>, sliced_kernel<true, true>};
  return all;
}

std::vector<Launch> sliced_launches(const Layout& layout, StepArguments step, unsigned members) {
  const auto cluster = static_cast<unsigned>(layout.tiling.cluster);
  return {{sliced_kernels()[(layout.only_relu ? 2 : 0) + (step.fp16 ? 1 : 0)],
           {.grid = dim3(cluster, members),
            .block = sliced_threads,
            .shared_bytes = static_cast<unsigned>(layout.shared_bytes),
            .cluster = cluster,
            .starts_early = false},
           step}};
}

}  // namespace matchstick::detail::fused
