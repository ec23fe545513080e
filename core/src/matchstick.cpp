#include <matchstick/matchstick.hpp>

#include "core/src/training/plan.hpp"

namespace matchstick {

std::string_view version() { return MATCHSTICK_VERSION; }

GradientReport check_gradients(const Config& config, const GradientCheckOptions& options) {
  const detail::Architecture architecture = detail::plan_from_files(config).architecture;
  return check_gradients(architecture.layers, architecture.loss, architecture.inputs(), options);
}

}  // namespace matchstick
