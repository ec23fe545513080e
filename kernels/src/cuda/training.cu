#include "kernels/src/operations/gather_call.hpp"
#include "kernels/src/operations/loss_call.hpp"
#include "kernels/src/operations/softmax_calls.hpp"
#include "kernels/src/operations/store_call.hpp"
#include "kernels/src/operations/update_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<GatherCall, SoftmaxCall, SoftmaxDerivativeCall, LossCall, UpdateCall,
                         StoreJob>
    kernels;

}  // namespace matchstick::detail
