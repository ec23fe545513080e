#include "core/src/engine/schedule.hpp"

#include <cmath>
#include <numbers>

namespace matchstick::detail {

Schedule::Schedule(const Spec& spec, Index steps, double steps_per_epoch)
    : cosine_(spec.type == "cosine"), steps_(steps), warmup_steps_(spec.integer("warmup_steps")) {
  if (spec.type != "step") return;
  gamma_ = spec.number("gamma");
  steps_per_drop_ = static_cast<double>(spec.integer("step_size")) * steps_per_epoch;
}

double Schedule::operator()(Index step) const {
  const auto ratio = [](Index a, Index b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  step -= start_;
  if (step < warmup_steps_) return ratio(step + 1, warmup_steps_);
  if (!cosine_) return std::pow(gamma_, std::floor(static_cast<double>(step) / steps_per_drop_));
  return (1 + std::cos(std::numbers::pi * ratio(step - warmup_steps_, steps_ - warmup_steps_))) / 2;
}

}  // namespace matchstick::detail
