#include "core/src/training/hardware.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels/products.hpp>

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

/// Whether some input's standard deviation is under 1/32 of its mean. Only 3 of bf16's 8 bits would
/// then tell its values apart. About 1,000 rows are sampled.
bool has_uncentred_input(ConstView inputs) {
  const Index step = inputs.rows / 1024 + 1;
  for (Index column = 0; column < inputs.columns; ++column) {
    const double first = inputs.at<float>(0, column);
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (Index row = 0; row < inputs.rows; row += step, ++count) {
      const double value = inputs.at<float>(row, column) - first;
      sum += value;
      squares += value * value;
    }
    const double spread = std::sqrt(squares / count - sum * sum / (count * count));
    if (spread > 0 && 32 * spread < std::abs(first + sum / count)) return true;
  }
  return false;
}

/// Says how bf16 could cost accuracy, if it could. bench/precision.py measures the cases.
std::string_view harm_of_bf16(const Plan& plan) {
  if (plan.preprocessor.task == Task::regression && !plan.architecture.graph.is_random()) {
    return "limit how closely a regression without dropout fits";
  }
  if (plan.preprocessor.scales_inputs()) return "";
  if (plan.sets->train && !has_uncentred_input(plan.sets->train->inputs.view())) return "";
  return "blur inputs that are not centred";
}

std::string choose_precision(Plan& plan, Device device, const DeviceInfo& info) {
  const std::string& asked = plan.settings.training.text("precision");
  constexpr int first_with_tf32_and_bf16 = 80;
  if (info.compute_capability < first_with_tf32_and_bf16) {
    if (asked != "auto" && asked != "fp32") {
      plan.notes.push_back(
          fmt::format("precision: {} needs a GPU of sm_80 or later, so this run uses fp32", asked));
    }
    return "fp32";
  }
  if (asked != "auto") return asked;
  if (plan.settings.training.text("engine") == "fused") return "bf16";
  if (plan.architecture.graph.unsupported(device, Scalar::bfloat16) != nullptr) return "tf32";
  const std::string_view harm = harm_of_bf16(plan);
  if (harm.empty()) return "bf16";
  plan.notes.push_back(fmt::format(
      "precision: tf32, since bf16 can {}; training.precision=bf16 is often several times faster",
      harm));
  return "tf32";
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
                    .batch_size = training.integer("batch_size"),
                    .clips_norm = plan.settings.optimizer.has("clip_norm")};
  if (precision != "fp32")
    hardware.precision = precision == "bf16" ? Precision::bf16 : Precision::tf32;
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
