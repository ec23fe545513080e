#include "layers/internal/architecture.hpp"

#include <numbers>

#include "kernels/internal/errors.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/registry.hpp"

namespace matchstick::detail {
namespace {

std::optional<std::size_t> last_dense(const std::vector<Spec>& layers) {
  for (std::size_t i = layers.size(); i-- > 0;) {
    if (layers[i].type == "dense") return i;
  }
  return std::nullopt;
}

/// Makes up for what the next activation takes from the signal's size, so that it neither fades nor
/// grows with depth. The last layer aims at outputs of about 1, whatever follows it.
double init_gain(const std::vector<Spec>& layers, std::size_t dense) {
  if (dense == last_dense(layers)) return 1;
  std::size_t next = dense + 1;
  while (layers[next].type == "dropout") ++next;
  const std::string& type = layers[next].type;
  if (type == "relu" || type == "swish") return std::numbers::sqrt2;
  return type == "sigmoid" || type == "softsign_sigmoid" ? 2 : 1;
}

void fit_ending_to_loss(std::vector<Spec>& layers, const Spec& loss) {
  const std::string_view head = head_of(loss);
  if (!head.empty() && layers.back().type == "dense") layers.push_back({std::string(head)});
  const std::string& last = layers.back().type;
  if (!head.empty() && last != head) {
    reject(
        R"(model.layers[{}]: the loss {} must follow "{}" or "dense", but the last layer is "{}")",
        layers.size() - 1, loss.type, head, last);
  }
  if (loss.type == "custom_error" && !gives_probabilities(layers.back())) {
    reject(
        "model.layers[{}]: the loss custom_error has no lower bound on outputs above 1, so end the "
        R"(layers in "softsign_sigmoid", "sigmoid" or "softmax", not "{}")",
        layers.size() - 1, last);
  }
}

}  // namespace

std::unique_ptr<Layer> Architecture::make(std::size_t layer) const {
  return make_layer(layers[layer], widths[layer]);
}

std::size_t Architecture::layers_before_loss() const {
  return layers.size() - (head_of(loss).empty() ? 0 : 1);
}

std::optional<std::size_t> Architecture::unsupported(Device device, Scalar scalar) const {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!make(i)->supports(device, scalar_at(i, scalar))) return i;
  }
  return std::nullopt;
}

Scalar Architecture::scalar_at(std::size_t boundary, Scalar scalar) const {
  if (scalar != Scalar::bfloat16) return scalar;
  const std::optional<std::size_t> dense = last_dense(layers);
  return dense && boundary <= *dense ? scalar : Scalar::float32;
}

Architecture make_architecture(std::vector<Spec> layers, const Spec& loss, Index inputs,
                               std::optional<Index> outputs) {
  if (layers.empty()) reject("model.layers: must have at least one layer");
  if (inputs < 1) reject("a network needs at least one input, but has {}", inputs);
  const Catalog catalog = layer_catalog();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::string path = fmt::format("model.layers[{}]", i);
    layers[i] = with_defaults(path, layers[i],
                              options_of(path + ".type", layers[i].type, "a layer", catalog));
  }
  const auto& loss_options = options_of("loss.type", loss.type, "a loss", loss_catalog());
  Architecture architecture{{}, with_defaults("loss", loss, loss_options), {inputs}};
  fit_ending_to_loss(layers, loss);

  for (std::size_t i = 0; i < layers.size(); ++i) {
    Spec& layer = layers[i];
    if (layer.type == "dense") {
      if (i == last_dense(layers) && outputs) layer.options.try_emplace("units", *outputs);
      if (!layer.has("units")) {
        reject(
            "model.layers[{}].units: is missing; only the last dense layer takes its units from "
            "the targets",
            i);
      }
      layer.options.try_emplace("init_gain", init_gain(layers, i));
    }
    architecture.widths.push_back(make_layer(layer, architecture.widths.back())->output_width());
  }
  if (outputs && architecture.outputs() != *outputs) {
    reject(
        "model.layers[{}]: the network has {} outputs, but the targets need {} with the loss {}; "
        R"(end it in a dense layer without "units")",
        last_dense(layers).value_or(layers.size() - 1), architecture.outputs(), *outputs,
        loss.type);
  }
  architecture.layers = std::move(layers);
  return architecture;
}

}  // namespace matchstick::detail
