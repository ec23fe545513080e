// The kernel of the sliced form, in which one cluster trains a member with two hidden layers for a
// whole chunk of steps. Each block owns a slice of both hidden layers.
//
// The weights and moments are too large for the blocks' own memory, but those of the members that
// run at once stay in the L2 cache.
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
    block_.set_up();
    GatheredInputs inputs(block_, source_rows(0));
    await_previous_kernel();
    if (Block::fp16) peak_ = __ldcg(shared_member().peaks->slots + step_number() % 4);
    OwnedTiles(block_).import_state();
    inputs.round();
    inputs.send_first_layer();
    finish_exchange();
#pragma unroll 1
    for (int done = 0; done < step_.rows_left; done += step_.rows) {
      train(done);
      ++count_;
      finish_exchange();
    }
    OwnedTiles(block_).export_state();
    if (Block::fp16 && blockIdx.x == 0 && threadIdx.x == 0)
      shared_member().peaks->set(step_number(), peak_);
    sync_cluster();  // No block may end while a copy from it is under way.
  }

 private:
  MATCHSTICK_DEVICE std::uint32_t step_number() const { return first_step_ + count_; }

  /// Starts to look up the warp's rows of the batch that starts after so many of the kernel's rows.
  MATCHSTICK_DEVICE TileRows source_rows(int done) const {
    return block_.reader().rows_from(done + block_.row_tile() * tile_side);
  }

  MATCHSTICK_DEVICE void train(int done) {
    const int rows = min(step_.rows, step_.rows_left - done);
    const StepScale scale{Block::fp16, LossScale(peak_), static_cast<float>(rows)};
    peak_ = scale.scale.decayed();
    const TileRows these_rows = source_rows(done);
    const TileRows next_rows = source_rows(done + step_.rows);
    block_.expect_outputs();

    const bool has_loss = block_.has_rows() && block_.loss_block() == block_.slice;
    Strip activations;
    Targets targets{};
    if (block_.has_rows()) {
      forward(block_, step_number(), activations);
      if (has_loss) block_.reader().load_targets(targets, these_rows, step_.sliced.last.outputs, 0);
      send_outputs(block_, activations);
    }
    // Most warps have nothing else to do until the loss is known.
    GatheredInputs next_inputs(block_, next_rows);
    if (has_loss) {
      targets.expand_class(step_, step_.sliced.last.outputs, 0);
      block_.loss_inbox().wait_for_cluster(count_);
      peak_ = fmaxf(peak_, send_loss_gradient(block_, targets, rows, step_number(), scale));
    }
    next_inputs.round();
    block_.backward_inbox().wait_for_cluster(count_);
    fence_async_proxy();
    if (block_.has_rows()) {
      store_strip(block_.rows_of(block_.second_activations(block_.group)), activations);
      backward(block_);
    }
    fence_async_proxy();
    update(next_inputs, scale);
  }

  /// The first layer goes first, so that its operands travel while the middle layer is updated.
  MATCHSTICK_DEVICE void update(const GatheredInputs<Block>& next_inputs, const StepScale& scale) {
    OwnedTiles tiles(block_);
    const UpdateStep now{step_.states[step_.index + count_], scale};
    TileState state = tiles.load(first_layer_tile);
    sync_block();
    FloatTile first{};
    FloatTile extra{};
    outer_layers_gradient(block_, first, extra);
    const Tile last_weights = block_.rows_of(block_.last_weights(block_.group)).load(0);
    // This barrier orders all reads of the old weights and inputs before the copies of the new.
    fence_async_proxy();
    arrive_at_cluster();
    tiles.update_first_layer(state, first, now);
    wait_for_cluster();
    tiles.publish(first_layer_tile, state.values());
    next_inputs.send_first_layer();

    FloatStrip middle = {};
    if (block_.has_middle_weights()) middle_layer_gradient(block_, last_weights, middle, extra);
    tiles.update_and_publish_rest(middle, extra, now);
    peak_ = fmaxf(peak_, tiles.peak());
  }

  /// Waits until the block has all that the next step needs, and agrees on that step's peak.
  MATCHSTICK_DEVICE void finish_exchange() {
    block_.expect_weights();
    if (Block::fp16) block_.peaks().send(block_.forward_inbox(), peak_);
    sync_cluster();
    block_.forward_inbox().wait_for_cluster(count_);
    fence_async_proxy();
    if (Block::fp16) peak_ = block_.peaks().largest();
  }

  const Block& block_;
  const StepArguments& step_ = block_.step;
  std::uint32_t first_step_ = step_.states[step_.index].step;
  int count_ = 0;  ///< The number of steps that the kernel has taken.
  float peak_ = 0;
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
  return {{kernel_for(layout, sliced_kernels()),
           {.grid = dim3(cluster, members),
            .block = sliced_threads,
            .shared_bytes = static_cast<unsigned>(layout.shared_bytes),
            .cluster = cluster,
            .starts_early = false},
           step}};
}

}  // namespace matchstick::detail::fused
