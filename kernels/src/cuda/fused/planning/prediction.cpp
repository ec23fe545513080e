#include "kernels/src/cuda/fused/planning/prediction.hpp"

#include "kernels/internal/features.hpp"

namespace matchstick::detail::fused {

Prediction make_prediction(Stream& stream, const PredictionSetup& setup) {
  Network network = setup.network;
  for (std::vector<InnerLayer>& layers : network.inner)
    std::erase_if(layers, [](const auto& layer) { return std::holds_alternative<Dropout>(layer); });
  if (!stream.device().is_cuda() || !is_narrow(network) || !network.inner[0].empty() ||
      network.softmax || std::ssize(setup.decodings) != network.widths.back()) {
    return {};
  }
  static_assert(std::is_same_v<std::tuple_element_t<0, feature::All>, feature::Scaled>);
  for (int column = 0; const Encoding& encoding : setup.encodings) {
    if (encoding.formula != 0 || encoding.weight != 1 || encoding.column != column++) return {};
  }
  for (int output = 0; const Decoding& decoding : setup.decodings) {
    if (decoding.output != output++) return {};
  }
  return gpu_prediction(stream, make_layout(network, {.form = Form::resident}), setup);
}

}  // namespace matchstick::detail::fused
