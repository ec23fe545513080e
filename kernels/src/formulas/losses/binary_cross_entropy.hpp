#pragma once

#include <matchstick/kernels/activations.hpp>

#include "kernels/internal/loss.hpp"
#include "kernels/src/formulas/losses/cross_entropy.hpp"

namespace matchstick::detail::loss {

template <class T>
struct BinaryCrossEntropy {
  static constexpr LossTraits traits{
      .name = "binary_cross_entropy",
      .description = "The log loss of a sigmoid, for two classes or for independent labels.",
      .settings = {LabelSmoothing<T>::setting},
      .targets = LossTargets::labels,
      .head = "sigmoid"};
  LabelSmoothing<T> smoothed;

  BinaryCrossEntropy(const LossSettings& settings, Index /*outputs*/) : smoothed(settings[0], 2) {}

  MATCHSTICK_HD T value(T logit, T target) const {
    return activation::Relu::value(logit) - logit * smoothed(target) +
           std::log1p(std::exp(-std::abs(logit)));
  }
  MATCHSTICK_HD T derivative(T logit, T target) const {
    return activation::Sigmoid::value(logit) - smoothed(target);
  }
};

}  // namespace matchstick::detail::loss
