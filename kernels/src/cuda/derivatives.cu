#include "kernels/src/ops/activation_calls.hpp"
#include "kernels/src/ops/custom_error_map.hpp"

namespace matchstick::detail {

static const CudaKernels<ActivationCall<DerivativeOf>, MapCall<CustomErrorMap<false>>,
                         MapCall<CustomErrorMap<true>>>
    kernels;

}  // namespace matchstick::detail
