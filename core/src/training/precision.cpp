#include "core/src/training/precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/src/engine/cpu_engine.hpp"
#include "core/src/engine/cpu_weight_pass.hpp"

namespace matchstick::detail {
namespace {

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

/// Whether each column's largest magnitude is 0, or else leaves float16 room on both sides: above
/// for the sums of the hidden layers, and below for the column's smaller values.
bool suits_fp16(ConstView values) {
  if (values.scalar != Scalar::float32) return true;  // They are classes.
  std::vector<float> largest(values.columns);
  const auto* next = static_cast<const float*>(values.data);
  for (Index row = 0; row < values.rows; ++row) {
    for (float& size : largest) size = std::max(size, std::abs(*next++));
  }
  return std::ranges::all_of(
      largest, [](float size) { return size == 0 || (size >= 0x1p-10F && size <= 0x1p12F); });
}

/// Says which values could leave float16's range, if any. The loss scale sees to the gradients.
std::string_view harm_of_fp16(const Plan& plan) {
  const std::optional<Dataset>& train = plan.sets->train;
  if (!train) return "data that the trainer can't check";
  const bool rounds_inputs = is_half(plan.architecture.graph.scalar_of(0, Scalar::float16));
  if (rounds_inputs && !suits_fp16(train->inputs.view())) return "such large or small inputs";
  return suits_fp16(train->targets.view()) ? "" : "such large or small targets";
}

std::string automatic_precision(Plan& plan, Device device) {
  const auto supports = [&](Scalar scalar) {
    return plan.architecture.graph.unsupported(device, scalar) == nullptr;
  };
  if (!supports(Scalar::bfloat16)) return "tf32";
  const std::string_view of_bf16 = harm_of_bf16(plan);
  if (of_bf16.empty()) return "bf16";
  const std::string_view of_fp16 =
      supports(Scalar::float16) ? harm_of_fp16(plan) : "a layer that is not built in";
  if (of_fp16.empty()) return "fp16";
  if (plan.settings.training.text("engine") == "fused") return "bf16";
  plan.notes.push_back(fmt::format(
      "precision: tf32, since bf16 can {}, and fp16 doesn't suit {}; both are often several "
      "times faster",
      of_bf16, of_fp16));
  return "tf32";
}

/// Counts the multiplications of a row's forward pass by the zeros of one-hot inputs.
Index multiplications_by_zero(const Plan& plan) {
  Index zeros = 0;
  for (const Input& input : plan.preprocessor.inputs) {
    zeros += std::max<Index>(input.one_hot_categories() - 1, 0);
  }
  return zeros * plan.architecture.graph.widths[1];
}

/// Whether a step has enough multiplications to repay the rounding of their operands, and float32
/// wouldn't gain more by skipping zeros.
bool gains_from_bf16(const Plan& plan) {
  const CpuLayout layout(plan.architecture.graph, plan.settings.training.integer("batch_size"));
  const Index per_row = layout.multiplications_per_row;
  return per_row >= 1 << 11 && per_row * layout.block_rows >= 1 << 18 &&
         bf16_kernels() != nullptr &&
         per_row <= bf16_kernels()->relative_peak * (per_row - multiplications_by_zero(plan));
}

bool takes_bf16_on_cpu(const Plan& plan) {
  const Spec& training = plan.settings.training;
  if (&choose_engine(training.text("engine"), {plan.architecture}) != &fused_cpu_engine)
    return false;
  const std::string& asked = training.text("precision");
  return asked == "auto" ? harm_of_bf16(plan).empty() && gains_from_bf16(plan)
                         : asked == "bf16" && bf16_kernels() != nullptr;
}

}  // namespace

std::string choose_precision(Plan& plan, Device device, const DeviceInfo& info) {
  if (!device.is_cuda() && takes_bf16_on_cpu(plan)) return "bf16";
  const std::string& asked = plan.settings.training.text("precision");
  constexpr int first_with_tf32_and_bf16 = 80;
  if (info.compute_capability < first_with_tf32_and_bf16) {
    if (asked != "auto" && asked != "fp32") {
      plan.notes.push_back(fmt::format(
          "precision: {} needs a GPU of sm_80 or later{}, so this run uses fp32", asked,
          asked == "bf16" ? ", or the fused engine on a CPU with AMX or AMD's AVX-512 BF16" : ""));
    }
    return "fp32";
  }
  if (asked == "auto") return automatic_precision(plan, device);
  if (const auto harm = asked == "fp16" && plan.sets->train ? harm_of_fp16(plan) : "";
      !harm.empty()) {
    plan.notes.push_back(fmt::format(
        "warning: fp16 doesn't suit {}; scale the data, or leave training.precision at auto",
        harm));
  }
  return asked;
}

Precision precision_named(std::string_view name) {
  if (name == "tf32") return Precision::tf32;
  if (name == "bf16") return Precision::bf16;
  return name == "fp16" ? Precision::fp16 : Precision::full;
}

}  // namespace matchstick::detail
