#pragma once

// The losses of kernels/src/formulas/losses.hpp and those that users register, as a config names
// them.

#include <matchstick/kernels/buffer.hpp>
#include <matchstick/layers/loss.hpp>

#include "kernels/internal/loss.hpp"
#include "layers/internal/options.hpp"

namespace matchstick::detail {

/// The built-in losses, and those that have been registered so far.
Catalog loss_catalog();

bool is_built_in(const Spec& loss);
/// A user's loss has the default traits.
const LossTraits& traits_of(const Spec& loss);
/// Throws for options that are wrong in a way that the catalog can't say.
void check_loss(const Spec& loss);
bool runs_on(const Spec& loss, Device device);

/// The quantiles that the network predicts of each target, if it does.
std::vector<double> quantiles_of(const Spec& loss);
inline Index outputs_per_target(const Spec& loss) {
  return std::max<Index>(std::ssize(quantiles_of(loss)), 1);
}

/// What the kernels need to know of a built-in loss whose options are filled in.
LossFormula formula_of(const Spec& loss);

/// The output above which a label counts as on.
double decision_threshold(const Spec& loss);

/// Computes any loss, built in or not, as `compute_loss` does.
class LossFunction {
 public:
  /// `like` gives the device, the type and the largest shape of the outputs.
  LossFunction(const Spec& loss, ConstView like);

  void operator()(Stream& stream, const LossOperands& operands);

 private:
  LossFormula formula_;
  std::unique_ptr<Loss> users_;
  std::array<Buffer, 3> buffers_;  ///< The targets, losses and derivatives of a user's loss.
};

}  // namespace matchstick::detail
