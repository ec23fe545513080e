#include "kernels/src/ops/rollback_calls.hpp"

namespace matchstick::detail {

void back_up(Stream& stream, const Rollback& state) { launch(stream, BackupCall<false>{state, 0}); }

void undo_unless_finite(Stream& stream, const Rollback& state, Index rows) {
  launch(stream, VerdictReduction{{}, state});
  launch(stream, BackupCall<true>{state, rows});
}

}  // namespace matchstick::detail
