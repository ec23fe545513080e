// The kernels of the resident form.
//
// A *persistent* launch has one cluster train a member for a whole chunk of steps. Its blocks
// divide the rows and the optimizer's state, read each other's gradients, and send each other the
// new weights. Only the rows come from global memory.
//
// Any other launch runs one step on as many blocks as the GPU has room for. Each writes its
// gradient, which a second kernel adds up and applies. That also leaves the 16-bit weights for the
// chunk's next step.

#include "kernels/src/cuda/fused/forms.cuh"
#include "kernels/src/cuda/fused/resident/gather.cuh"
#include "kernels/src/cuda/fused/resident/gradient.cuh"
#include "kernels/src/cuda/fused/resident/optimizer.cuh"

namespace matchstick::detail::fused {
namespace {

/// Runs the kernel's steps in one of the two roles that compute. Each role has its own copy of the
/// loop, so that the other's registers are free.
template <class Role>
MATCHSTICK_DEVICE void run_steps(Role role, const ResidentBlock& block, Operands operands) {
  const StepArguments& step = block.step;
  const DeviceMember& member = shared_member();
  const std::uint32_t first_step = block.states()[0].step;
  ClusterOptimizer optimizer(block, operands);
  if (step.resident.persistent) optimizer.load();
  float peak = operands.fp16 ? __ldcg(member.peaks->slots + first_step % 4) : 0;
  double loss = 0;
  int count = 0;
#pragma unroll 1
  for (int left = step.rows_left; left > 0; left -= step.rows, ++count) {
    const int rows = min(step.rows, left);
    const StepScale scale{operands.fp16, LossScale(peak), static_cast<float>(rows)};
    const StepTotals totals = role.train(left, first_step + count, scale);
    if (Role::takes_rows) loss += totals.loss;
    if (step.resident.persistent) {
      peak = optimizer.update(count, scale, totals.peak, /*comes_last=*/!Role::takes_rows);
    } else if (Role::takes_rows) {
      scale.report(member, first_step, totals.peak);
    }
  }
  if (Role::takes_rows && loss != 0) {
    add_in_background(member.losses + blockIdx.x * row_warpgroups * warpgroup_threads + threadIdx.x,
                      loss);
  }
  if (!step.resident.persistent) return;
  optimizer.store();
  if (operands.fp16 && blockIdx.x == 0 && threadIdx.x == 0)
    member.peaks->set(first_step + count, peak);
}

/// Runs the gathering warpgroup. The others take a step's first rows before the previous step's
/// update, so it must have staged those before it joins that update's barriers.
template <class Gather>
MATCHSTICK_DEVICE void run_gather(Gather& gather, const StepArguments& step) {
#pragma unroll 1
  for (int done = 0; done < step.rows_left;) {
    done += min(step.rows, step.rows_left - done);
    gather.stage_until(done);
    ClusterOptimizer::pass_barriers(step);
  }
}

template <bool OnlyRelu, bool Fp16>
MATCHSTICK_RESIDENT_KERNEL resident_kernel(
    [[maybe_unused]] const __grid_constant__ StepArguments step) {
  if constexpr (has_wgmma) {
    extern __shared__ __align__(128) char resident_memory[];
    const ResidentBlock block(step, resident_memory);
    const Operands operands{Fp16};
    GatherWarpgroup<OnlyRelu, Fp16> gather(block);
    const auto set_up = [&] {
      block.set_up(operands);
      if (warp_index() >= updating_warps) gather.prefetch();
      await_previous_kernel();
      return shared_member().parameters;
    };
    if (step.resident.persistent || step.index == 0) {
      load_weights<resident_threads>(block, ResidentMemory::weights(step.resident.layers), set_up,
                                     [&](const ParameterVector& vector, const float(&values)[4]) {
                                       store_operands(block, vector, values, operands);
                                     });
    } else {
      set_up();
      if (warp_index() < updating_warps) copy_packed_weights(block);
    }
    if (warp_index() < 4 * row_warpgroups) {
      lower_register_limit<120>();
      RowRegisters registers;
      run_steps(RowWarpgroup<OnlyRelu, Fp16>(block, registers), block, operands);
    } else if (warp_index() < updating_warps) {
      raise_register_limit<192>();
      run_steps(GradientWarpgroup<Fp16>(block), block, operands);
    } else {
      lower_register_limit<80>();
      run_gather(gather, step);
    }
  }
}

/// The second kernel of a step that is not persistent. A block takes one slot. Its warps each add
/// up some of the blocks' gradients, and the first then adds up their sums.
__global__ void __launch_bounds__(max_warps* lanes, 1)
    resident_update(const __grid_constant__ StepArguments step) {
  __shared__ float4 parts[max_warps][lanes];
  let_next_kernel_start();
  const int warp = warp_index();
  const int index = static_cast<int>(blockIdx.x) * lanes + lane_index();
  const ParameterVector vector = step.resident.vectors[index];
  const FourParameters four = parameters_of(vector);
  const StepState state = step.states[step.index];
  load_member(step);
  sync_block();
  const DeviceMember& member = shared_member();
  ParameterState held = warp == 0 ? load_state(four, member) : ParameterState{};
  const StepScale scale = scale_for_update(step, member, state.step);
  const char* gradients = reinterpret_cast<const char*>(member.workspace) + vector.gradient;
  const int block_bytes = ResidentMemory{step.resident.layers}.end();
  wait_for_previous_kernel();

  constexpr int in_flight = 9;
  float4 sum{};
#pragma unroll 1
  for (int first = warp; first < step.blocks; first += in_flight * max_warps) {
    float4 loaded[in_flight] = {};
    repeat<in_flight>([&](int i) {
      const int block = first + i * max_warps;
      const char* from = gradients + block * block_bytes;
      if (block < step.blocks)
        loaded[i] = gradient_from(
            [&](int gap) { return __ldcg(reinterpret_cast<const float2*>(from + gap)); });
    });
    repeat<in_flight>([&](int i) { sum = sum + loaded[i]; });
  }
  parts[warp][lane_index()] = sum;
  sync_block();
  if (warp > 0) return;
  repeat<max_warps - 1>([&](int i) { sum = sum + parts[i + 1][lane_index()]; });
  const float peak = update_state(four, held, sum, member.optimizer, state, scale);
  store_state(four, member, held);
  pack_operands(vector, held.values, {step.fp16});
  __syncwarp();
  scale.report(member, state.step, peak);
}

}  // namespace

std::span<const Kernel> resident_kernels() {
  static const Kernel all[] = {resident_kernel<false, false>, resident_kernel<false, true>,
                               resident_kernel<true, false>, resident_kernel<true, true>};
  return all;
}

std::vector<Launch> resident_launches(const Layout& layout, StepArguments step, unsigned members) {
  const Tiling& tiling = layout.tiling;
  const bool persistent = step.resident.persistent;
  step.blocks = persistent ? tiling.cluster : tiling.blocks;
  const Launch first{kernel_for(layout, resident_kernels()),
                     {.grid = dim3(step.blocks, members),
                      .block = resident_threads,
                      .shared_bytes = static_cast<unsigned>(layout.shared_bytes),
                      .cluster = static_cast<unsigned>(tiling.cluster),
                      .starts_early = may_gather_early(layout, step) && !persistent},
                     step};
  if (persistent) return {first};
  return {first, {resident_update, {dim3(step.resident.slots, members), max_warps * lanes}, step}};
}

}  // namespace matchstick::detail::fused
