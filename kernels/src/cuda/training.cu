#include "kernels/src/operations/gather_call.hpp"
#include "kernels/src/operations/loss_call.hpp"
#include "kernels/src/operations/update_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<GatherCall, SoftmaxCall, SoftmaxDerivativeCall, LossCall, UpdateCall,
                         StoreStatesJob>
    kernels;

}  // namespace matchstick::detail
