#include <algorithm>
#include <cmath>
#include <matchstick/kernels/activations.hpp>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/reductions.hpp>
#include <matchstick/layers/gradient_check.hpp>

#include "kernels/internal/batches.hpp"
#include "kernels/internal/errors.hpp"
#include "layers/internal/network.hpp"

namespace matchstick {
namespace {

using detail::Architecture;
using detail::Network;

constexpr Index batch_rows = 5;

/// Checks one network, on one batch and one dropout mask.
class Checker {
 public:
  Checker(Stream& stream, const Architecture& architecture, const GradientCheckOptions& options)
      : stream_(stream),
        options_(options),
        parameters_(architecture, options.device, Scalar::float64),
        network_(parameters_, {.max_rows = batch_rows, .with_gradients = true}),
        inputs_(network_.make_inputs(batch_rows)),
        targets_(options.device, Scalar::float64, batch_rows, architecture.target_width()),
        batch_{inputs_.view, targets_.view(), true, options.seed} {
    // Inputs lie on both sides of 0, where activations differ. Softmax makes targets that suit
    // every loss, on both sides of the custom error's threshold.
    ops::random_uniform(stream, inputs_.view, next_key(), -2, 2);
    ops::random_uniform(stream, targets_.view(), next_key(), -4, 4);
    ops::softmax(stream, targets_.view(), targets_.view());
    parameters_.initialize(stream, options.seed);
    for (std::size_t i = 0; i < architecture.graph.nodes.size(); ++i) {
      for (const View& view : parameters_.views(i, parameters_.flat())) jitter(view);
    }
  }

  GradientCheck run(std::string name) {
    result_ = {.name = std::move(name)};
    const detail::Graph& graph = parameters_.graph();
    center_ = loss();
    network_.backward_pass(stream_, batch_, /*with_parameters=*/true);
    check_tensor("input", inputs_.view, network_.input_gradient(batch_rows));
    // A layer that is checked alone needs no prefix on its tensors' names.
    const std::string_view prefix =
        parameters_.architecture().layers.size() == 1 ? "layers.0." : "";
    for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
      if (!graph.nodes[node].trains) continue;
      const std::vector<View> values = parameters_.views(node, parameters_.flat());
      const std::vector<View> gradients = parameters_.views(node, network_.gradients());
      for (std::size_t i = 0; i < values.size(); ++i) {
        check_tensor(graph.nodes[node].parameters[i].name.substr(prefix.size()), values[i],
                     gradients[i]);
      }
    }
    result_.passed = result_.checked > 0 && result_.worst_error <= options_.tolerance;
    return result_;
  }

 private:
  RandomKey next_key() { return {options_.seed, ++keys_used_}; }

  Buffer download(ConstView view) {
    Buffer copy({}, view.scalar, view.rows, view.columns);
    transfer(stream_, copy.view(), view);
    stream_.synchronize();
    return copy;
  }

  /// Moves parameters off the zeros and ones that hide mistakes and sit on kinks.
  void jitter(View view) {
    Buffer values = download(view);
    Buffer noise({}, Scalar::float64, view.rows, view.columns);
    const double size = 0.5 / std::sqrt(static_cast<double>(view.columns));
    ops::random_uniform(host_, noise.view(), next_key(), -size, size);
    for (Index i = 0; i < view.size(); ++i) {
      static_cast<double*>(values.view().data)[i] += static_cast<double*>(noise.view().data)[i];
    }
    transfer(stream_, view, values.view());
    stream_.synchronize();
  }

  double loss() {
    ops::fill(stream_, row_losses_.view(), 0);
    network_.forward(stream_, batch_);
    network_.loss(stream_, batch_, row_losses_.view());
    ops::mean(stream_, mean_loss_.view(), row_losses_.view());
    return download(mean_loss_.view()).view().at<double>(0, 0);
  }

  void check_tensor(const std::string& name, View values, ConstView gradient) {
    const Buffer originals = download(values);
    const Buffer analytic = download(gradient);
    std::vector<std::int32_t> order(values.size());
    detail::random_permutation(host_, {order.data(), values.size(), 1}, next_key(), 0);
    order.resize(std::min(values.size(), options_.samples));
    for (const Index position : order) {
      const Index row = position / values.columns;
      const Index column = position % values.columns;
      const std::optional<double> error = error_at(
          values.slice_rows(row, 1).slice_columns(column, 1),
          originals.view().at<double>(row, column), analytic.view().at<double>(row, column));
      ++(error ? result_.checked : result_.kinks);
      if (error && *error >= result_.worst_error) {
        result_.worst_error = *error;
        result_.worst_place = fmt::format("{}[{}, {}]", name, row, column);
      }
    }
  }

  /// Gives the relative error of one gradient, or nothing if the value sits on a kink. A step that
  /// crosses a kink gives a wrong difference, so a miss is tried again with smaller steps. A wrong
  /// gradient misses at them all.
  std::optional<double> error_at(View element, double original, double derivative) {
    double best = INFINITY;
    bool on_kink = false;
    for (const double step : {1e-4, 1e-5, 1e-6, 1e-7}) {
      const auto loss_at = [&](double value) {
        ops::fill(stream_, element, value);
        return loss();
      };
      const double right = (loss_at(original + step) - center_) / step;
      const double left = (center_ - loss_at(original - step)) / step;
      const double difference = (left + right) / 2;
      // Below this size, the difference's own rounding is more than a millionth of it.
      const double floor = 1e-9 * std::max(std::abs(center_), 1e-3) / step;
      const double size = std::max({std::abs(derivative), std::abs(difference), floor});
      best = std::fmin(best, std::abs(derivative - difference) / size);
      if (best <= options_.tolerance) break;
      const double margin = options_.tolerance * size;
      on_kink = std::abs(right - left) > 0.01 * size &&
                derivative >= std::min(left, right) - margin &&
                derivative <= std::max(left, right) + margin;
    }
    ops::fill(stream_, element, original);
    if (best > options_.tolerance && on_kink) return std::nullopt;
    return best;
  }

  Stream& stream_;
  Stream host_{Device::cpu(), Threads{1}};
  GradientCheckOptions options_;
  detail::Parameters parameters_;
  Network network_;
  Network::Padded inputs_;
  Buffer targets_;
  detail::Batch batch_;
  Buffer row_losses_{options_.device, Scalar::float64, batch_rows, 1};
  Buffer mean_loss_{options_.device, Scalar::float64, 1, 1};
  std::uint32_t keys_used_ = 0;
  double center_ = 0;
  GradientCheck result_;
};

}  // namespace

GradientReport check_gradients(const std::vector<Spec>& layers, const Spec& loss, Index input_width,
                               const GradientCheckOptions& options) {
  if (options.samples < 1 || !(options.tolerance > 0)) {
    detail::reject("check_gradients: samples and tolerance must be above 0");
  }
  const Architecture whole = detail::make_architecture(layers, loss, input_width, std::nullopt);
  if (whole.outputs() % detail::outputs_per_target(whole.loss) != 0) {
    detail::reject("check_gradients: the network needs an output for each quantile of each target");
  }
  Stream stream(options.device);
  const GradientCheck of_whole =
      Checker(stream, whole, options).run(fmt::format("network with {}", whole.loss.type));

  // Each layer is checked alone too, so that a fault shows in its own row.
  GradientReport report;
  for (std::size_t i = 0; i < whole.layers.size(); ++i) {
    const Architecture alone = detail::make_architecture({whole.layers[i]}, {"mse"},
                                                         whole.summaries[i].inputs, std::nullopt);
    report.checks.push_back(
        Checker(stream, alone, options).run(fmt::format("layers[{}] {}", i, whole.layers[i].type)));
  }
  report.checks.push_back(of_whole);
  report.passed = std::ranges::all_of(report.checks, &GradientCheck::passed);
  return report;
}

}  // namespace matchstick
