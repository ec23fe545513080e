#pragma once

// What the tests of the fused kernels need to train a random network on a GPU.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "tests/core/random_networks.hpp"
#include "tests/core/rounded_reference.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {

inline constexpr Index trainee_steps = 4;

inline detail::fused::GpuLimits gpu_of(const Stream& stream) {
  return detail::fused::kernels->limits_of(stream.device()).value();
}

inline std::string describe(const detail::fused::Tiling& tiling) {
  return fmt::format("form {}, persistent {}, cluster {}, {} tiles of rows, {} warps, spills {}",
                     fmt::underlying(tiling.form), tiling.persistent, tiling.cluster,
                     tiling.row_tiles, tiling.warps, tiling.spills);
}

/// Three batches and a short one, and an order that lists their rows backwards.
struct RandomRows {
  RandomRows(Stream& stream, const RandomNetwork& network)
      : rows((trainee_steps - 1) * network.shape.batch_size + (network.shape.batch_size + 2) / 3) {
    const Index inputs = network.architecture.inputs();
    const Index outputs = network.architecture.outputs();
    data.inputs =
        upload(stream, Scalar::float32, rows, inputs, random_values(rows * inputs, 1, -2, 2));
    std::vector<double> labels =
        random_values(rows, 2, 0, std::max<double>(2, static_cast<double>(outputs)));
    for (double& label : labels) label = std::floor(label);
    data.targets = network.classes ? upload(stream, Scalar::int32, rows, 1, labels)
                                   : upload(stream, Scalar::float32, rows, outputs,
                                            random_values(rows * outputs, 3, 0, 1));
    if (network.weighted) {
      data.weights = upload(stream, Scalar::float32, rows, 1, random_values(rows, 4, 0, 2));
    }
    std::vector<double> backwards(rows);
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    order = upload(stream, Scalar::int32, rows, 1, backwards);
  }

  /// The rows that `order` lists from `first`.
  detail::EncodedRows batch(Index first, Index count) const {
    const auto part = [&](ConstView all) {
      return all.empty() ? all : all.slice_rows(rows - 1 - first, count, -1);
    };
    return {part(data.inputs.view()), part(data.targets.view()), part(data.weights.view())};
  }

  Index rows;
  detail::Dataset data;
  Buffer order;
};

/// Models and their optimizer on the stream's device, with biases that aren't zero. The models have
/// consecutive seeds. Each one's learning rate is the network's, times its seed over 5.
struct Trainee {
  Trainee(Stream& stream, const RandomNetwork& network, std::uint64_t seed, Index count = 1)
      : parameters(network.architecture, stream.device(), count),
        optimizer(specs_of(network, seed, count), {network.settings.schedule, trainee_steps, 2},
                  parameters) {
    for (Index k = 0; k < count; ++k, ++seed) {
      members.push_back({&network.architecture, seed});
      parameters.initialize(stream, seed, k);
      for (std::uint32_t layer = 0; layer < parameters.graph().nodes.size(); ++layer) {
        const std::vector<View> views = parameters.views(layer, parameters.flat(k));
        if (!views.empty()) ops::random_uniform(stream, views[1], {seed, layer}, -0.3, 0.3);
      }
    }
  }

  static std::vector<Spec> specs_of(const RandomNetwork& network, std::uint64_t seed, Index count) {
    std::vector<Spec> specs(count, network.settings.optimizer);
    for (Spec& spec : specs)
      spec.options["learning_rate"] =
          spec.number("learning_rate") * (static_cast<double>(seed++) / 5);
    return specs;
  }

  detail::FusedEngine engine(Stream& stream, const RandomNetwork& network,
                             const detail::fused::Layout& layout,
                             const detail::fused::PlanarInputs& planar = {}) {
    return {{stream,
             parameters,
             optimizer,
             {network.shape.batch_size, network.precision, network.classes, network.weighted},
             members},
            plan_of(layout, gpu_of(stream)),
            0,
            planar};
  }

  Tensors tensors_in(Stream& stream, View flat) const {
    Tensors tensors;
    for (const auto& [name, tensor] : parameters.download(stream, flat))
      tensors[name].assign(tensor.values.begin(), tensor.values.end());
    return tensors;
  }

  detail::Parameters parameters;
  detail::Optimizer optimizer;
  std::vector<detail::EngineMember> members;
};

/// The worst tensor's error, as a share of how far the expected one is from `origin`.
inline double worst_error(const Tensors& actual, const Tensors& expected, const Tensors& origin) {
  double worst = 0;
  for (const auto& [name, wanted] : expected) {
    double error = 0;
    double size = 0;
    double start = 0;
    const double* got = actual.at(name).data();
    const double* from = origin.at(name).data();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
      size += (wanted[i] - from[i]) * (wanted[i] - from[i]);
      start += from[i] * from[i];
    }
    // A weight in float32 can't show a change below its own last bits.
    const double excess = std::sqrt(error) - 0x1p-22 * std::sqrt(start);
    if (std::isnan(excess)) return INFINITY;
    if (excess > 0) worst = std::max(worst, excess / std::sqrt(size));
  }
  return worst;
}

}  // namespace matchstick::test
