#include "kernels/src/cuda/fused/resident_pass.cuh"
#include "kernels/src/cuda/fused/row_pass.cuh"
#include "kernels/src/cuda/fused/weight_pass.cuh"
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

class CudaKernels final : public Kernels {
 public:
  CudaKernels() noexcept { kernels = this; }

  std::optional<Card> card(Device device) const override {
    const DeviceScope scope(device);
    open_shared_memory(row_pass<false>, device);
    const cudaFuncAttributes staged = open_shared_memory(row_pass<true>, device);
    const cudaFuncAttributes resident = open_shared_memory(resident_pass, device);
    if (const char* e = getenv("CARVE"))
      for (Kernel k :
           {row_pass<false>, row_pass<true>, weight_pass<TraceSum>, weight_pass<BlockSum>})
        cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, atoi(e));
    if (staged.ptxVersion < 80) return std::nullopt;
    return Card{attribute(cudaDevAttrMultiProcessorCount, device), staged.maxDynamicSharedSizeBytes,
                staged.ptxVersion >= 90, resident.maxThreadsPerBlock >= ResidentPass::threads};
  }

  void pack(Stream& stream, const Step& step, int members) const override {
    launch_kernel(stream, pack_weights, {dim3(step.job_count, members), 2 * lanes}, step);
  }

  void train(Stream& stream, const Plan& plan, const Step& step, int members) const override {
    const Tiling& tiling = plan.tiling;
    const bool resident = tiling.form == Form::resident;
    // The kernel reads the run's source and states before it waits, so a run's first must not start
    // while they are being stored.
    const Geometry rows{.grid = dim3(step.blocks, members),
                        .block = dim3(resident ? ResidentPass::threads : tiling.warps * lanes),
                        .shared_bytes = static_cast<unsigned>(
                            resident ? sizeof(ResidentMemory) : plan.shared_tiles * tile_bytes),
                        .cluster = static_cast<unsigned>(tiling.cluster),
                        .starts_early = step.index > 0};
    const Kernel in_tiles = tiling.form == Form::staged ? row_pass<true> : row_pass<false>;
    launch_kernel(stream, resident ? resident_pass : in_tiles, rows, step);

    const unsigned warps = std::max(tiling.splits, getenv("WW") ? atoi(getenv("WW")) : 8);
    const Geometry jobs{.grid = dim3(divide_up(step.job_count * tiling.splits, warps), members),
                        .block = warps * lanes,
                        .shared_bytes = warps * 2 * tile_bytes};
    launch_kernel(stream, resident ? weight_pass<BlockSum> : weight_pass<TraceSum>, jobs, step);
  }
};

const CudaKernels cuda_kernels;

}  // namespace
}  // namespace matchstick::detail::fused
