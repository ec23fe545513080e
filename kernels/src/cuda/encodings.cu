#include "kernels/src/cuda/shared_grid.cuh"
#include "kernels/src/ops/fourier_calls.hpp"
#include "kernels/src/ops/row_coding_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<FourierCall, FourierBackwardCall, GridBackwardCall, EncodeCall, DecodeCall>
    kernels;

static const struct SharedGridKernels {
  SharedGridKernels() {
    cuda_kernel<GridCall> = shared_grid::run;
    cuda_kernel<GridTableGradientCall> = shared_grid::run;
  }
} shared_grid_kernels;

}  // namespace matchstick::detail
