#include "layers/internal/registry.hpp"

#include <mutex>

#include "kernels/internal/errors.hpp"
#include "layers/src/dense.hpp"
#include "layers/src/simple_layers.hpp"

namespace matchstick {
namespace detail {
namespace {

struct Registry {
  std::mutex mutex;
  Catalog catalog;
  std::map<std::string, LayerFactory, std::less<>> factories;

  Registry() {
    add<Dense>("dense");
    add<Softmax>("softmax");
    add<Dropout>("dropout");
#define MATCHSTICK_ADD_LAYER(Activation) add<ActivationLayer<Activation>>(Activation::name)
    MATCHSTICK_EACH_ACTIVATION(MATCHSTICK_ADD_LAYER);
  }

  template <class Type>
  void add(std::string_view name) {
    catalog.emplace(name, Type::options());
    factories.emplace(name, [](const Spec& spec, Index input_width) {
      return std::make_unique<Type>(spec, input_width);
    });
  }
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

Catalog layer_catalog() {
  const std::scoped_lock lock(registry().mutex);
  return registry().catalog;
}

std::unique_ptr<Layer> make_layer(const Spec& spec, Index input_width) {
  std::unique_lock lock(registry().mutex);
  const LayerFactory factory = registry().factories.at(spec.type);
  lock.unlock();
  std::unique_ptr<Layer> layer = factory(spec, input_width);
  if (!layer || layer->output_width() < 1) {
    reject(R"(the factory of "{}" must give a layer with at least one output)", spec.type);
  }
  return layer;
}

}  // namespace detail

void register_layer(const std::string& type, const std::vector<Option>& options,
                    LayerFactory factory) {
  if (!factory) detail::reject(R"(register_layer: "{}" has no factory)", type);
  detail::Registry& registry = detail::registry();
  const std::scoped_lock lock(registry.mutex);
  if (!registry.catalog.try_emplace(type, options).second) {
    detail::reject(R"(register_layer: there is already a layer named "{}")", type);
  }
  registry.factories.emplace(type, std::move(factory));
}

}  // namespace matchstick
