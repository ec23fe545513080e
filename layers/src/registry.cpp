#include "layers/internal/registry.hpp"

#include <mutex>

#include "layers/internal/primitives/opaque.hpp"
#include "layers/src/layers/activation.hpp"
#include "layers/src/layers/dense.hpp"
#include "layers/src/layers/dropout.hpp"
#include "layers/src/layers/fourier.hpp"
#include "layers/src/layers/hash_grid.hpp"
#include "layers/src/layers/layer_norm.hpp"
#include "layers/src/layers/residual.hpp"
#include "layers/src/layers/softmax.hpp"

namespace matchstick::detail {
namespace {

Option frozen_option() {
  return {.name = "frozen",
          .fallback = false,
          .optional = true,
          .description = "Whether training leaves the layer's parameters as they are."};
}

struct Registry {
  std::mutex mutex;
  std::map<std::string, LayerType, std::less<>> types;

  Registry() {
    add(layer::dense());
    add(layer::dropout());
    add(layer::fourier());
    add(layer::hash_grid());
    add(layer::layer_norm());
    add(layer::residual());
    add(layer::softmax());
    for_each_formula<activation::All>(
        [&]<class Activation>(int /*index*/) { add(layer::activation<Activation>()); });
  }

  void add(LayerType type) {
    // A user's layer may have an option of this name, with a meaning of its own.
    type.can_freeze = std::ranges::count(type.options, "frozen", &Option::name) == 0;
    if (type.can_freeze) type.options.push_back(frozen_option());
    const std::scoped_lock lock(mutex);
    if (!types.emplace(type.name, type).second) {
      reject(R"(register_layer: there is already a layer named "{}")", type.name);
    }
  }
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

Catalog layer_catalog() {
  const std::scoped_lock lock(registry().mutex);
  Catalog catalog;
  for (const auto& [name, type] : registry().types) {
    catalog[name] = {type.options, type.description, type.holds_layers};
  }
  return catalog;
}

void register_layer_type(const LayerType& type) { registry().add(type); }

const LayerType& type_of(const Spec& layer) {
  const std::scoped_lock lock(registry().mutex);
  return registry().types.at(layer.type);
}

bool is_frozen(const Spec& layer) {
  return type_of(layer).can_freeze && layer.has("frozen") && layer.flag("frozen");
}

Interval output_range(std::span<const Spec> layers) {
  Interval range;
  for (const Spec& spec : layers) {
    const LayerType& type = type_of(spec);
    range = type.range ? type.range(spec, range) : Interval();
  }
  return range;
}

bool gives_probabilities(const Spec& layer) {
  const Interval range = output_range({&layer, 1});
  return range.low >= 0 && range.high <= 1;
}

}  // namespace matchstick::detail

void matchstick::register_layer(const std::string& type, const std::vector<Option>& options,
                                LayerFactory factory) {
  if (!factory) detail::reject(R"(register_layer: "{}" has no factory)", type);
  const auto build = [factory = std::move(factory)](detail::LayerBuilder& layer) {
    detail::primitive::Opaque opaque(factory, layer.spec, layer.input_width());
    const Index width = opaque.output_width();
    return layer.add(std::move(opaque), {layer.input}, width);
  };
  detail::register_layer_type({.name = type, .options = options, .build = build});
}
