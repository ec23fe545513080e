#include "kernels/src/operations/update_calls.hpp"

namespace matchstick::detail {

void store_step_states(Stream& stream, StepState* to, std::span<const StepState> states) {
  if (states.size() > max_step_states) throw Error("too many step states for one launch");
  StoreStatesJob job{to, std::ssize(states), {}};
  std::ranges::copy(states, job.states);
  launch(stream, job);
}

void update_parameters(Stream& stream, const UpdateRule& rule, const UpdateOperands& operands) {
  launch(stream, UpdateCall{rule, operands});
}

}  // namespace matchstick::detail
