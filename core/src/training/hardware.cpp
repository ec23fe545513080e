#include "core/src/training/hardware.hpp"

#include <thread>

#include "kernels/src/runtime/backend.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick::detail {
namespace {

/// bf16 keeps 8 bits of each input. That leaves a choice between classes as it is, but can limit
/// how closely a value is fitted.
std::string automatic_precision(const Plan& plan, Device device) {
  const bool choices = plan.preprocessor.task != Task::regression;
  const bool scaled = plan.preprocessor.scales_inputs();
  return choices && scaled && !plan.architecture.unsupported(device, Scalar::bfloat16) ? "bf16"
                                                                                       : "tf32";
}

}  // namespace

Hardware choose_hardware(Plan& plan) {
  Spec& training = plan.settings.training;
  const bool automatic = training.text("device") == "auto";
  Device device = Device::parse(training.text("device"));
  std::string reason = automatic && !device.is_cuda() ? std::string(why_no_gpu()) : "";
  if (const auto layer = plan.architecture.unsupported(device, Scalar::float32);
      layer && automatic && device.is_cuda()) {
    device = Device::cpu();
    reason = fmt::format(R"(the layer "{}" doesn't run on a GPU)",
                         plan.architecture.layers[*layer].type);
  }
  const DeviceInfo info = backend_for(device).info(device);

  std::string precision = training.text("precision");
  constexpr int first_with_tf32_and_bf16 = 80;
  if (info.compute_capability < first_with_tf32_and_bf16) {
    if (precision != "auto" && precision != "fp32") {
      plan.notes.push_back(fmt::format(
          "precision: {} needs a GPU of sm_80 or later, so this run uses fp32", precision));
    }
    precision = "fp32";
  } else if (precision == "auto") {
    precision = automatic_precision(plan, device);
  }

  training.options["device"] = device.name();
  training.options["precision"] = precision;
  training.options["engine"] = "layered";
  Index threads = 1;
  if (!device.is_cuda()) {
    training.options.try_emplace("threads",
                                 Index{std::max(1U, std::thread::hardware_concurrency())});
    threads = training.integer("threads");
  }
  plan.notes.push_back(fmt::format(
      "device: {} ({}), {}{}{}", device.name(),
      device.is_cuda() ? info.model : fmt::format("{} thread{}", threads, threads > 1 ? "s" : ""),
      precision, reason.empty() ? "" : "; ", reason));
  return {device,
          precision == "bf16"   ? Precision::bf16
          : precision == "tf32" ? Precision::tf32
                                : Precision::full,
          {static_cast<int>(threads)}};
}

}  // namespace matchstick::detail
