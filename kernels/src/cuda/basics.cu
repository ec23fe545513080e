#include "kernels/src/ops/bias_formula.hpp"
#include "kernels/src/ops/copy_call.hpp"
#include "kernels/src/ops/random_calls.hpp"
#include "kernels/src/ops/reduction_calls.hpp"
#include "kernels/src/ops/stacked_linear_call.hpp"

namespace matchstick::detail {

static const CudaKernels<ConvertCall, MapCall<AddBias>, ReduceCall, MatvecCall, UniformCall,
                         DropoutCall, PermutationCall, StackedLinearCall>
    kernels;

}  // namespace matchstick::detail
