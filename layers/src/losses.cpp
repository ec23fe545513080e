#include "layers/internal/losses.hpp"

#include <algorithm>

namespace matchstick::detail {

const Catalog& loss_catalog() {
  static const Catalog catalog = [] {
    Catalog losses;
    for (const LossTraits& loss : loss_traits()) {
      losses.emplace(loss.name,
                     CatalogEntry{options_for(loss.settings), std::string(loss.description)});
    }
    return losses;
  }();
  return catalog;
}

const LossTraits& traits_of(const Spec& loss) {
  return *std::ranges::find(loss_traits(), loss.type, &LossTraits::name);
}

LossFormula formula_of(const Spec& loss) {
  const LossTraits& traits = traits_of(loss);
  LossFormula formula{static_cast<int>(&traits - loss_traits().data())};
  std::ranges::transform(traits.settings, formula.settings.begin(), [&](const Setting& setting) {
    return setting.name.empty() ? 0 : loss.number(setting.name);
  });
  return formula;
}

double decision_threshold(const Spec& loss) {
  return loss.has("threshold") ? loss.number("threshold") : 0.5;
}

}  // namespace matchstick::detail
