#include "tests/core/random_networks.hpp"

#include <fmt/ranges.h>

#include <random>

namespace matchstick::test {
namespace {

using namespace detail::fused;

/// The standard fixes this engine's numbers, though not those of its distributions.
struct Dice {
  std::mt19937 engine;
  Index below(Index count) { return static_cast<Index>(engine() % count); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
};

constexpr const char* dropout = R"({"type": "dropout", "rate": 0.25})";

const char* activation_or_dropout(Dice& dice) {
  return dice.one_of({R"("relu")", R"("tanh")", R"("swish")", R"("sigmoid")", R"("softsign")",
                      R"("softsign_sigmoid")", R"("gelu")", R"("leaky_relu")", R"("softplus")",
                      R"({"type": "sine", "frequency": 1})", dropout, dropout});
}

/// Returns a layer norm or a residual block.
std::string wide_layer(Dice& dice) {
  const char* inner = activation_or_dropout(dice);
  const auto residual = [](const std::string& layers) {
    return fmt::format(R"({{"type": "residual", "layers": [{}]}})", layers);
  };
  return dice.one_of<std::string>(
      {R"("layer_norm")", R"("layer_norm")", residual(fmt::format(R"("dense", {})", inner)),
       residual(fmt::format("{}, {}", residual(inner), R"("dense")")),
       residual(
           fmt::format(R"("layer_norm", {{"type": "dense", "units": 40}}, {}, "dense")", inner))});
}

std::vector<Index> draw_widths(unsigned seed) {
  Dice dice{std::mt19937(~seed)};
  const bool narrow = seed % 3 == 0;
  const auto width = [&](Index most) {
    const Index edge = dice.one_of<Index>({1, 8, 16, 17, 26, 32, 64, 256});
    return dice.below(3) == 0 ? std::min(edge, most) : 1 + dice.below(most);
  };
  std::vector<Index> widths{width(narrow ? 64 : 400)};
  for (Index i = narrow ? 1 + dice.below(4) : dice.below(seed % 6 == 2 ? 4 : 8); i > 0; --i) {
    widths.push_back(std::max<Index>(4, width(narrow ? 64 : 300)));
  }
  widths.push_back(width(narrow || dice.below(2) == 0 ? 16 : 256));
  return widths;
}

}  // namespace

RandomNetwork::RandomNetwork(unsigned seed)
    : RandomNetwork(seed, draw_widths(seed),
                    Dice{std::mt19937(seed + 1000)}.one_of<Index>({1, 7, 16, 33, 100, 129, 300})) {}

RandomNetwork::RandomNetwork(unsigned seed, const std::vector<Index>& widths, Index batch_size,
                             bool sliceable) {
  Dice dice{std::mt19937(seed)};
  std::vector<std::string> layers;
  const bool fast_path = seed % 4 == 3;  // such networks have kernels of their own
  if (!fast_path && !sliceable && dice.below(4) == 0)
    layers.emplace_back(activation_or_dropout(dice));
  const auto add_wide_layer = [&](Index width) {
    if (seed % 6 == 2 && !sliceable && width >= 8 && dice.below(4) > 0)
      layers.push_back(wide_layer(dice));
  };
  add_wide_layer(widths[0]);
  for (std::size_t i = 1; i + 1 < widths.size(); ++i) {
    layers.push_back(fmt::format(R"({{"type": "dense", "units": {}}})", widths[i]));
    if (sliceable) {
      layers.emplace_back(R"("relu")");
      if (!fast_path && dice.below(2) == 0) layers.emplace_back(dropout);
      continue;
    }
    const Index steps = fast_path ? 1 : dice.one_of({0, 1, 1, 1, 1, 2, 2, 3});
    for (Index step = 0; step < steps; ++step) {
      layers.emplace_back(fast_path || dice.below(3) == 0 ? R"("relu")"
                                                          : activation_or_dropout(dice));
      if (step == 0) add_wide_layer(widths[i]);
    }
  }
  layers.emplace_back(R"("dense")");
  if (!fast_path && dice.below(4) == 0) layers.emplace_back(activation_or_dropout(dice));

  const bool several = widths.back() > 1;
  const std::string loss =
      dice.one_of({several ? "cross_entropy" : "mse", several ? "cross_entropy" : "mse",
                   "binary_cross_entropy", "mse", "mae", "huber", "custom_error"});
  const bool entropy = loss.ends_with("entropy");
  if (entropy) {
    layers.emplace_back(loss == "cross_entropy" ? R"("softmax")" : R"("sigmoid")");
  } else if (loss == "custom_error" || (!fast_path && dice.below(3) == 0)) {
    layers.emplace_back(several && dice.below(2) == 0 ? R"("softmax")" : R"("softsign_sigmoid")");
  }
  classes = loss == "cross_entropy" || dice.below(3) == 0;
  weighted = dice.below(3) == 0;
  const char* loss_options = entropy && dice.below(2) == 0 ? R"(, "label_smoothing": 0.1)"
                             : loss == "huber"             ? R"(, "delta": 0.4)"
                             : loss == "custom_error"      ? R"(, "false_on_scale": 3)"
                                                           : "";
  // Adam's epsilon is large, or it would blow a gradient's last bits up to a whole step.
  const char* optimizer = dice.one_of(
      {R"("sgd", "learning_rate": 0.1)", R"("sgd", "learning_rate": 0.05, "momentum": 0.9)",
       R"("sgd", "learning_rate": 0.05, "momentum": 0.8, "nesterov": true, "weight_decay": 1e-3)",
       R"("adam", "epsilon": 1e-3)", R"("adam", "epsilon": 1e-3, "weight_decay": 1e-3)",
       R"("adamw", "epsilon": 1e-3, "weight_decay": 0.1, "decay_biases": false)"});
  const char* clipping = dice.below(4) == 0 ? R"(, "clip_value": 0.003)" : "";
  const char* schedule = dice.one_of({R"("constant")", R"("cosine")", R"("step", "step_size": 1)"});
  const std::string json = fmt::format(
      R"({{"model": {{"layers": [{}]}}, "loss": {{"type": "{}"{}}}, "optimizer": {{"type": {}{}}},)"
      R"( "schedule": {{"type": {}}}}})",
      fmt::join(layers, ", "), loss, loss_options, optimizer, clipping, schedule);

  const bool fp16 = dice.below(2) == 0;
  if (fp16) precision = detail::Precision::fp16;
  description = fmt::format("seed {}, {} at batch {} in {}: {}", seed, widths, batch_size,
                            fp16 ? "fp16" : "bf16", json);
  settings = detail::read_settings(json, ".");
  architecture =
      detail::make_architecture(settings.layers, *settings.loss, widths.front(), widths.back());
  shape = std::get<detail::fused::Network>(
      detail::fused_network(architecture.graph, batch_size, precision));
}

std::vector<Layout> RandomNetwork::layouts(const GpuLimits& gpu) const {
  const int all = gpu.clusters[1] > 0 ? gpu.shared_bytes : 0;
  std::vector<Layout> fitting;
  for (const Tiling& tiling :
       {choose_tiling(shape, gpu),
        choose_tiling(shape, ampere),
        {.warps = 16, .splits = 4, .spills = true},
        {.row_tiles = 4, .warps = 16, .splits = 1},
        {.row_tiles = 4, .splits = 1, .spills = true},
        {.cluster = 2, .row_tiles = 2, .warps = 16, .splits = 8},
        {.cluster = 6},
        {.cluster = 8, .warps = 16, .splits = 16},
        {.form = Form::resident, .persistent = true},
        {.form = Form::resident, .persistent = true, .shared_budget = all},
        {.form = Form::resident, .cluster = 2, .persistent = true, .shared_budget = all},
        {.form = Form::resident, .cluster = 8, .persistent = true},
        {.form = Form::resident, .blocks = 1},
        {.form = Form::resident, .blocks = 19},
        {.form = Form::sliced, .cluster = 2},
        {.form = Form::sliced, .cluster = 4}}) {
    if (Layout layout = make_layout(shape, tiling); fits(layout, gpu))
      fitting.push_back(std::move(layout));
  }
  return fitting;
}

}  // namespace matchstick::test
