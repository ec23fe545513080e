#include "kernels/src/ops/bias_formula.hpp"
#include "kernels/src/ops/copy_call.hpp"
#include "kernels/src/ops/random_calls.hpp"
#include "kernels/src/ops/reduction_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<ConvertCall, MapCall<AddBias>, ReduceCall, MatvecCall, UniformCall,
                         DropoutCall, PermutationCall>
    kernels;

}  // namespace matchstick::detail
