#include "layers/internal/losses.hpp"

namespace matchstick::detail {

const Catalog& loss_catalog() {
  constexpr ops::CustomError custom;
  static const Option smoothing{.name = "label_smoothing",
                                .fallback = 0.0,
                                .minimum = 0,
                                .maximum = 1,
                                .excludes_maximum = true};
  static const Catalog catalog{
      {"cross_entropy", {smoothing}},
      {"binary_cross_entropy", {smoothing}},
      {"mse", {}},
      {"mae", {}},
      {"huber", {{.name = "delta", .fallback = 1.0, .minimum = 0, .excludes_minimum = true}}},
      {"custom_error",
       {{.name = "threshold",
         .fallback = custom.threshold,
         .minimum = 0,
         .maximum = 1,
         .excludes_minimum = true,
         .excludes_maximum = true},
        {.name = "false_off_scale", .fallback = custom.false_off_scale, .minimum = 0},
        {.name = "false_on_scale", .fallback = custom.false_on_scale, .minimum = 0}}}};
  return catalog;
}

LossFormula formula_of(const Spec& loss) {
  using Kind = LossFormula::Kind;
  if (!head_of(loss).empty()) {
    return {.kind = loss.type == "cross_entropy" ? Kind::cross_entropy : Kind::binary_cross_entropy,
            .label_smoothing = loss.number("label_smoothing")};
  }
  if (loss.type == "mse") return {.kind = Kind::mse};
  if (loss.type == "mae") return {.kind = Kind::mae};
  if (loss.type == "huber") return {.kind = Kind::huber, .delta = loss.number("delta")};
  return {.kind = Kind::custom_error,
          .custom = {loss.number("threshold"), loss.number("false_off_scale"),
                     loss.number("false_on_scale")}};
}

std::string_view head_of(const Spec& loss) {
  if (loss.type == "cross_entropy") return "softmax";
  return loss.type == "binary_cross_entropy" ? "sigmoid" : "";
}

bool gives_probabilities(const Spec& layer) {
  return layer.type == "softmax" || layer.type == "sigmoid" || layer.type == "softsign_sigmoid";
}

}  // namespace matchstick::detail
