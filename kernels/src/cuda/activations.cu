#include "kernels/src/ops/activation_calls.hpp"
#include "kernels/src/ops/layer_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<ActivationCall<ValueOf>, ActivationCall<BackwardOf>, MapCall<MultiplyAdd>,
                         ReluStripsCall, RowDotCall, NormalizeCall>
    kernels;

}  // namespace matchstick::detail
