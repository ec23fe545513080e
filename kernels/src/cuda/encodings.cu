#include "kernels/src/ops/fourier_calls.hpp"
#include "kernels/src/ops/grid_calls.hpp"
#include "kernels/src/ops/row_coding_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<FourierCall, FourierBackwardCall, GridCall, GridBackwardCall,
                         GridTableGradientCall, EncodeCall, DecodeCall>
    kernels;

}  // namespace matchstick::detail
