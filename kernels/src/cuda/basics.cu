#include "kernels/src/operations/bias_formula.hpp"
#include "kernels/src/operations/copy_call.hpp"
#include "kernels/src/operations/random_calls.hpp"
#include "kernels/src/operations/reduction_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<ConvertCall, MapCall<AddBias>, ReduceCall, MatvecCall, UniformCall,
                         DropoutCall, PermutationJob>
    kernels;

}  // namespace matchstick::detail
