#include "core/src/training/hardware.hpp"

#include <algorithm>
#include <matchstick/kernels/products.hpp>

#include "core/src/training/precision.hpp"
#include "kernels/internal/backend.hpp"
#include "kernels/internal/errors.hpp"
#include "kernels/internal/resources.hpp"

namespace matchstick::detail {
namespace {

/// The ranks on one machine take its GPUs in turn, unless the name says which.
Device device_named(const std::string& name, int local_rank) {
  if (name != "auto" && name != "cuda") return Device::parse(name);
  const Device device = first_usable_device(local_rank);
  return device.is_cuda() ? device : Device::parse(name);
}

/// Returns the device, with the reason if "auto" had to fall back to the CPU.
std::pair<Device, std::string> choose_device(const Plan& plan, int local_rank) {
  const std::string& name = plan.settings.training.text("device");
  const Device device = device_named(name, local_rank);
  if (name != "auto") return {device, ""};
  if (!device.is_cuda()) return {device, why_no_gpu()};
  if (const Node* node = plan.architecture.graph.unsupported(device, Scalar::float32)) {
    return {Device::cpu(), fmt::format(R"(the layer "{}" doesn't run on a GPU)", node->layer_type)};
  }
  if (const Spec& loss = plan.architecture.loss; !runs_on(loss, device)) {
    return {Device::cpu(), fmt::format(R"(the loss "{}" doesn't run on a GPU)", loss.type)};
  }
  return {device, ""};
}

}  // namespace

std::future<void> start_device(const Config& config, int local_rank) {
  // If no thread can be started, the device starts when it is first used.
  constexpr std::launch policy = std::launch::async | std::launch::deferred;
  return std::async(policy, [local_rank, name = read_settings(config).training.text("device")] {
    const Device device = device_named(name, local_rank);
    if (!device.is_cuda()) return;
    Stream stream(device);
    // The first matrix product loads cuBLASLt's kernels.
    Buffer values(device, Scalar::float32, 128, 64);
    const View operand = values.view().slice_rows(0, 64);
    ops::matmul(stream, values.view().slice_rows(64, 64), operand, operand.transposed());
    stream.synchronize();
  });
}

bool is_streamed(const Plan& plan, const Hardware& hardware) {
  const std::optional<Dataset>& train = plan.sets->train;
  return train && (train->inputs.view().device != hardware.device || train->one_hot);
}

Hardware choose_hardware(Plan& plan, int local_rank) {
  Spec& training = plan.settings.training;
  const auto [device, reason] = choose_device(plan, local_rank);
  const DeviceInfo info = backend_for(device).info(device);
  const std::string precision = choose_precision(plan, device, info);
  Hardware hardware{.device = device,
                    .precision = precision_named(precision),
                    .batch_size = training.integer("batch_size"),
                    .clips_norm = plan.settings.optimizer.has("clip_norm")};
  if (plan.sets->train) hardware.batch_size = std::min(hardware.batch_size, plan.training_rows());
  hardware.engine =
      &choose_engine(training.text("engine"), hardware.request_for(plan.architecture));

  training.options["device"] = device.name();
  training.options["precision"] = precision;
  training.options["engine"] = std::string(hardware.engine->name);
  Index threads = 1;
  if (!device.is_cuda()) {
    training.options.try_emplace("threads", Index{available_cores()});
    threads = training.integer("threads");
  }
  hardware.threads = {static_cast<int>(threads)};
  plan.notes.push_back(fmt::format(
      "device: {} ({}), {}{}{}{}", device.name(),
      device.is_cuda() ? info.model : fmt::format("{} thread{}", threads, threads > 1 ? "s" : ""),
      precision, device.is_cuda() ? ", " + training.text("engine") + " engine" : "",
      reason.empty() ? "" : "; ", reason));
  return hardware;
}

}  // namespace matchstick::detail
