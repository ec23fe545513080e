#include "core/src/preprocess/rounding.hpp"

#include <cfloat>
#include <numeric>

namespace matchstick::detail {
namespace {

constexpr double most_movement = 2e-5;

/// The most that rounding to float32 changes a number of this size.
double rounding_at(double size) {
  return size > FLT_MAX ? INFINITY : std::max(size * FLT_EPSILON / 2, double{FLT_TRUE_MIN});
}

/// A bin's input rises by a half over its width, so a narrow one magnifies the rounding.
double least_width(const Bin& bin) {
  return 0.5 * rounding_at(std::max(-bin.low, bin.high)) / most_movement;
}

}  // namespace

bool input_needs_float64(const Input& input) {
  if (input.kind == Kind::text || !input.fill) return false;
  const auto is_exact = [](double value) {
    return std::abs(value) <= 0x1p24 && value == std::trunc(value);
  };
  // A model of format version 1 doesn't say whether it saw fractions, but its edges may show them.
  bool exact = !input.has_fractions && is_exact(input.low) && is_exact(input.high);
  const double largest = std::max(-input.low, input.high);
  // The soft clip is flat far from the mean, so a wild value needs few digits.
  const double steep = input.soft_clip > 0 && input.scale > 0
                           ? std::abs(input.offset) + 3.3 * input.soft_clip / input.scale
                           : largest;
  bool moves = largest > FLT_MAX || input.has_calendar() ||
               input.scale * rounding_at(std::min(steep, largest)) > most_movement;
  for (const Bin& bin : input.bins) {
    exact = exact && is_exact(bin.low);
    moves = moves || bin.high - bin.low < least_width(bin);
  }
  return moves && !exact;
}

bool target_needs_float64(const Column& target) {
  const double deviation = target.scale != 0 ? 1 / target.scale : 1;
  return rounding_at(std::abs(target.offset) + 10 * deviation) > 1e-3 * deviation;
}

Bin widened_for_float32(const Bin& bin) {
  const double width = 1.01 * least_width(bin);  // The margin is for the edges' moving outwards.
  if (bin.high - bin.low >= width) return bin;
  const double middle = std::midpoint(bin.low, bin.high);
  return {middle - width / 2, middle + width / 2};
}

}  // namespace matchstick::detail
