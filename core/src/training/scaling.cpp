#include "core/src/training/scaling.hpp"

#include <cmath>

#include "kernels/src/runtime/fail.hpp"
#include "layers/src/losses.hpp"

namespace matchstick::detail {
namespace {

struct Range {
  double low = -INFINITY;
  double high = INFINITY;
};

Range range_of(const Spec& layer) {
  if (gives_probabilities(layer)) return {0, 1};
  if (layer.type == "tanh" || layer.type == "softsign") return {-1, 1};
  if (layer.type == "swish") return {.low = -0.28};
  return layer.type == "relu" ? Range{.low = 0} : Range();
}

}  // namespace

std::string scale_inputs(Preprocessor& preprocessor, const Table& inputs,
                         std::span<const Index> rows, std::string_view preprocess) {
  if (preprocess == "none") return "as they are";
  if (preprocess == "auto" && inputs.holds_bytes()) {
    for (Column& column : preprocessor.inputs) column.scale = 1.0 / 255;
    return "bytes, scaled to [0, 1]";
  }
  preprocessor.inputs = standardized_columns(inputs, rows);
  std::vector<std::string_view> constant;
  for (const Column& column : preprocessor.inputs) {
    if (column.scale == 0) constant.emplace_back(column.name);
  }
  const std::size_t count = constant.size();
  if (count == 0) return "standardised";
  if (constexpr std::size_t most_listed = 10; count > most_listed) {
    constant.resize(most_listed);
    constant.emplace_back("...");
  }
  return fmt::format("standardised; {} constant, and so ignored: {}", count,
                     fmt::join(constant, ", "));
}

void scale_targets(Preprocessor& preprocessor, const Table& targets, std::span<const Index> rows,
                   const Spec& last_layer) {
  const Range range = range_of(last_layer);
  if (preprocessor.task != Task::regression || std::isfinite(range.high)) return;
  auto column = preprocessor.targets.begin();
  for (Column fitted : standardized_columns(targets, rows)) {
    if (std::isfinite(range.low)) {  // no shift, so that each target keeps its sign
      const double size = std::hypot(fitted.offset, fitted.scale != 0 ? 1 / fitted.scale : 0);
      fitted = {.scale = size > 0 ? 1 / size : 0};
    }
    fitted.name = column->name;
    *column++ = fitted;
  }
}

void check_reachable(const Preprocessor& preprocessor, const Table& targets,
                     const Spec& last_layer) {
  const Range range = range_of(last_layer);
  if (preprocessor.task != Task::regression || !std::isfinite(range.low)) return;
  for (Index row = 0; row < targets.rows; ++row) {
    for (Index i = 0; i < targets.columns(); ++i) {
      const Column& column = preprocessor.targets.at(i);
      const double value = (targets(row, i) - column.offset) * column.scale;
      if (value < range.low || value > range.high) {
        reject(
            R"({}: the target {} is outside what the last layer, "{}", can give; end in "dense" )"
            "with the loss mse",
            targets.place(row, i), targets(row, i), last_layer.type);
      }
    }
  }
}

}  // namespace matchstick::detail
