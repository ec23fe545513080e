#include "kernels/src/cuda/fused/patch_pass.cuh"
#include "kernels/src/cuda/fused/resident_pass.cuh"
#include "kernels/src/cuda/fused/row_pass.cuh"
#include "kernels/src/cuda/fused/weight_pass.cuh"
#include "kernels/src/cuda/fused/whole_run.cuh"
#include "kernels/src/fused/passes.hpp"

namespace matchstick::detail::fused {
namespace {

using Kernel = void (*)(Step);

int attribute(cudaDeviceAttr name, Device device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device.index()), "describe the GPU");
  return value;
}

/// Lets a kernel have all the shared memory that there is, and says how it was compiled.
cudaFuncAttributes open_shared_memory(Kernel kernel, Device device) {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), "load a kernel");
  compiled.maxDynamicSharedSizeBytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) -
                                       static_cast<int>(compiled.sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             compiled.maxDynamicSharedSizeBytes),
        "give a kernel its shared memory");
  return compiled;
}

int clusters_at_once(unsigned size, int shared_bytes) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {size, 1, 1};
  const cudaLaunchConfig_t config{size,    lanes,    static_cast<std::size_t>(shared_bytes),
                                  nullptr, &cluster, 1};
  int count = 0;
  check(cudaOccupancyMaxActiveClusters(&count, row_pass<true>, &config),
        "count the GPU's clusters");
  return count;
}

Kernel first_kernel(const Plan& plan) {
  if (plan.tiling.form == Form::streamed) return row_pass<false>;
  if (plan.tiling.form == Form::crowded) return row_pass<false, crowded_row_tiles>;
  if (plan.tiling.form == Form::staged) return row_pass<true>;
  if (plan.tiling.form == Form::whole) return plan.plain ? whole_run<true> : whole_run<false>;
  return plan.plain ? resident_pass<true> : resident_pass<false>;
}

class CudaKernels final : public Kernels {
 public:
  CudaKernels() noexcept { kernels = this; }

  std::optional<Card> card(Device device) const override {
    const DeviceScope scope(device);
    for (const Kernel kernel : {row_pass<false>, row_pass<false, crowded_row_tiles>, patch_pass,
                                resident_pass<false>, whole_run<false>, whole_run<true>}) {
      open_shared_memory(kernel, device);
    }
    const cudaFuncAttributes staged = open_shared_memory(row_pass<true>, device);
    const cudaFuncAttributes resident = open_shared_memory(resident_pass<true>, device);
    if (staged.ptxVersion < 80) return std::nullopt;
    Card card{attribute(cudaDevAttrMultiProcessorCount, device), staged.maxDynamicSharedSizeBytes,
              resident.maxThreadsPerBlock >= resident_threads};
    for (int size = 1; staged.ptxVersion >= 90 && size <= max_cluster; ++size) {
      card.clusters[size] = clusters_at_once(size, card.shared_bytes);
    }
    return card;
  }

  void pack(Stream& stream, const Step& step, int members) const override {
    launch_kernel(stream, pack_weights, {dim3(step.job_count, members), 2 * lanes}, step);
  }

  void train(Stream& stream, const Plan& plan, const Step& step, int members) const override {
    const Tiling& tiling = plan.tiling;
    const bool resident = tiling.holds_weights();
    // The kernel reads the run's source and states before it waits, so a run's first must not start
    // while they are being stored.
    const Geometry rows{
        .grid = dim3(step.blocks, members),
        .block = dim3(resident ? resident_threads : tiling.row_tiles() * tiling.warps * lanes),
        .shared_bytes = static_cast<unsigned>(plan.shared_tiles * tile_bytes),
        .cluster = static_cast<unsigned>(tiling.cluster),
        .starts_early = step.index > 0};
    launch_kernel(stream, first_kernel(plan), rows, step);
    if (tiling.form == Form::whole) return;
    if (tiling.form == Form::crowded) {
      const Geometry patches{.grid = dim3(plan.patches.size(), members),
                             .block = max_warps * lanes,
                             .shared_bytes = Patch::max_columns * sizeof(PatchColumn)};
      return launch_kernel(stream, patch_pass, patches, step);
    }

    const unsigned warps = std::max(tiling.splits, 4);
    const Geometry jobs{.grid = dim3(divide_up(step.job_count * tiling.splits, warps), members),
                        .block = warps * lanes,
                        .shared_bytes = warps * 2 * tile_bytes};
    launch_kernel(stream, resident ? weight_pass<BlockSum> : weight_pass<TraceSum>, jobs, step);
  }
};

const CudaKernels cuda_kernels;

}  // namespace
}  // namespace matchstick::detail::fused
