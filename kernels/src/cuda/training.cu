#include "kernels/src/ops/gather_call.hpp"
#include "kernels/src/ops/loss_call.hpp"
#include "kernels/src/ops/rollback_calls.hpp"
#include "kernels/src/ops/softmax_calls.hpp"
#include "kernels/src/ops/store_call.hpp"
#include "kernels/src/ops/update_calls.hpp"

namespace matchstick::detail {

static const CudaKernels<GatherCall, SoftmaxCall, SoftmaxDerivativeCall, LossCall, GivenLossCall,
                         OneHotCall, ClipCall, UpdateCall, StoreCall, BackupCall<false>,
                         BackupCall<true>, VerdictReduction>
    kernels;

}  // namespace matchstick::detail
