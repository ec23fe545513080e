#include <fmt/format.h>

#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"

namespace matchstick::cli {

int gradcheck(const Arguments& arguments) {
  const Config config = arguments.load_config();
  const Spec training = detail::read_settings(config).training;
  const GradientCheckOptions options{.device = Device::parse(training.text("device")),
                                     .seed = static_cast<std::uint64_t>(training.integer("seed"))};
  const GradientReport report = check_gradients(config, options);

  print(
      fmt::format("{:<34} {:>7} {:>5} {:>11}  {}\n", "", "checked", "kinks", "worst error", "at"));
  for (const GradientCheck& check : report.checks) {
    print(fmt::format("{:<34} {:>7} {:>5} {:>11.1e}  {}{}\n", check.name, check.checked,
                      check.kinks, check.worst_error, check.worst_place,
                      check.passed ? "" : "  FAILED"));
  }
  print(fmt::format("{} in float64 on {}, at a relative tolerance of {:g}\n",
                    report.passed ? "passed" : "failed", options.device.name(), options.tolerance));
  return report.passed ? 0 : 1;
}

}  // namespace matchstick::cli
