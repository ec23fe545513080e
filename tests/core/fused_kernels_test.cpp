// The fused kernels, in every form, against a float64 reference.

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "tests/core/random_networks.hpp"
#include "tests/core/rounded_reference.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using namespace detail;
using FusedKernels = OnGpu;

constexpr Index steps = 4;

fused::GpuLimits gpu_of(const Stream& stream) {
  return fused::kernels->limits_of(stream.device()).value();
}

std::string describe(const fused::Tiling& tiling) {
  return fmt::format("form {}, persistent {}, cluster {}, {} tiles of rows, {} warps, spills {}",
                     fmt::underlying(tiling.form), tiling.persistent, tiling.cluster,
                     tiling.row_tiles, tiling.warps, tiling.spills);
}

/// Three batches and a short one, and an order that lists their rows backwards.
struct Samples {
  Samples(Stream& stream, const RandomNetwork& network)
      : rows((steps - 1) * network.shape.batch_size + (network.shape.batch_size + 2) / 3) {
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
  EncodedRows batch(Index first, Index count) const {
    const auto part = [&](ConstView all) {
      return all.empty() ? all : all.slice_rows(rows - 1 - first, count, -1);
    };
    return {part(data.inputs.view()), part(data.targets.view()), part(data.weights.view())};
  }

  Index rows;
  Dataset data;
  Buffer order;
};

/// Models and their optimizer on the GPU, with biases that aren't zero. Each has the seed after the
/// one before, and one of seed 5 has the network's own learning rate.
struct Trainee {
  Trainee(Stream& stream, const RandomNetwork& network, std::uint64_t seed, Index count = 1)
      : parameters(network.architecture, stream.device(), count),
        optimizer(specs_of(network, seed, count), {network.settings.schedule, steps, 2},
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

  FusedEngine engine(Stream& stream, const RandomNetwork& network, const fused::Layout& layout,
                     const fused::PlanarInputs& planar = {}) {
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

  Parameters parameters;
  Optimizer optimizer;
  std::vector<EngineMember> members;
};

struct Result {
  Tensors gradients;  ///< the first moments after one step, which are the gradients to scale
  Tensors weights;
  double loss = 0;
  bool operator==(const Result&) const = default;
};

Result train(Stream& stream, const RandomNetwork& network, const fused::Layout& layout,
             const Samples& samples, bool as_graph) {
  Trainee trainee(stream, network, 5);
  const Index batch = network.shape.batch_size;
  FusedEngine engine = trainee.engine(stream, network, layout);
  engine.reload_parameters();
  if (as_graph) engine.prepare(samples.rows - batch);
  Result result;
  engine.train_batch(samples.batch(0, batch));
  result.gradients = trainee.tensors_in(stream, trainee.optimizer.first_moments());
  engine.train_chunk(rows_of(samples.data),
                     samples.order.view().slice_rows(batch, samples.rows - batch));
  result.loss = engine.take_loss_sums()[0];
  result.weights = trainee.tensors_in(stream, trainee.parameters.flat());

  // The layered engine multiplies by the padding, so that must stay zero.
  const std::vector<double> flat = download(stream, trainee.parameters.flat());
  Index filled = 0;
  for (const auto& [name, values] : result.weights) filled += std::ssize(values);
  EXPECT_LE(std::ssize(flat) - std::count(flat.begin(), flat.end(), 0.0), filled);
  return result;
}

/// The worst tensor's error, as a share of how far the expected one is from `origin`.
double worst_error(const Tensors& actual, const Tensors& expected, const Tensors& origin) {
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

struct Errors {
  std::vector<double> gradients;
  std::vector<double> weights;
};

/// Trains in every form, or in the `only` one, and adds each one's errors.
void compare(const RandomNetwork& network, Errors& errors, std::optional<fused::Form> only = {}) {
  SCOPED_TRACE(network.description);
  Stream stream(Device::cuda());
  Stream host;
  const Samples on_host(host, network);
  Trainee start(stream, network, 5);
  RoundedReference reference(network.architecture,
                             start.parameters.download(stream, start.parameters.flat()),
                             network.settings.optimizer, 5, network.precision);
  const Result origin{reference.first_moments, reference.weights};
  Result expected;
  const Index batch = network.shape.batch_size;
  for (Index step = 0; step < steps; ++step) {
    const EncodedRows rows =
        on_host.batch(step * batch, std::min(batch, on_host.rows - step * batch));
    expected.loss += reference.step(rows, start.optimizer.learning_rate(0, step));
    if (step == 0) expected.gradients = reference.first_moments;
  }

  const Samples samples(stream, network);
  std::vector<fused::Layout> layouts = network.layouts(gpu_of(stream));
  std::erase_if(layouts, [&](const auto& layout) { return only && layout.tiling.form != only; });
  ASSERT_GE(layouts.size(), only ? 1 : 2);
  for (const fused::Layout& layout : layouts) {
    SCOPED_TRACE(describe(layout.tiling));
    const Result result = train(stream, network, layout, samples, /*as_graph=*/false);
    errors.gradients.push_back(worst_error(result.gradients, expected.gradients, origin.gradients));
    errors.weights.push_back(worst_error(result.weights, reference.weights, origin.weights));
    EXPECT_LT(errors.gradients.back(), 1e-2);
    EXPECT_LT(errors.weights.back(), 5e-2);
    EXPECT_NEAR(result.loss, expected.loss, 1e-3 * expected.loss);
    EXPECT_TRUE(train(stream, network, layout, samples, /*as_graph=*/true) == result)
        << "a graph and direct launches differ";
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A float32 sum now and then rounds to the 16-bit number next to the reference's, and the layers
// after it magnify that. So the worst case is held to rounding noise. In bf16 the usual case is
// held to float32's. fp16's numbers lie eight times closer, so nearly every network has such a sum,
// and the usual case is held to their spacing.
void expect_usual_errors(const Errors& bf16, const Errors& fp16) {
  EXPECT_LT(median(bf16.gradients), 1e-5);
  EXPECT_LT(median(bf16.weights), 1e-4);
  EXPECT_LT(median(fp16.gradients), 0x1p-11);
  EXPECT_LT(median(fp16.weights), 0x1p-10);
}

class RandomNetworks : public OnGpu, public testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(FusedKernels, RandomNetworks, testing::Values(0U, 48U));

TEST_P(RandomNetworks, MatchTheRoundedReferenceInEveryForm) {
  Errors bf16;
  Errors fp16;
  for (unsigned seed = GetParam(); seed < GetParam() + 48; ++seed) {
    // For these two, a change of 1e-7 in its biases moves the reference itself past the bounds.
    if (seed == 5 || seed == 38) continue;
    const RandomNetwork network(seed);
    compare(network, network.shape.fp16 ? fp16 : bf16);
  }
  expect_usual_errors(bf16, fp16);
}

// Few of those networks suit the sliced form, so it gets some of its own, and the same bounds.
TEST_F(FusedKernels, TheSlicedFormMatchesItToo) {
  const fused::GpuLimits gpu = gpu_of(Stream(Device::cuda()));
  if (!gpu.has_wgmma) GTEST_SKIP() << "this GPU, or the build's code for it, lacks the form";
  const std::vector<Index> widths[] = {
      {54, 256, 256, 7}, {64, 128, 128, 16}, {5, 130, 70, 1}, {33, 17, 201, 9}, {1, 100, 65, 2}};
  constexpr Index batch_sizes[] = {256, 100, 1, 129, 64, 200, 33};
  Errors bf16;
  Errors fp16;
  for (unsigned seed = 0; seed < 35; ++seed) {
    const RandomNetwork network(seed, widths[seed % 5], batch_sizes[seed % 7], /*sliceable=*/true);
    compare(network, network.shape.fp16 ? fp16 : bf16, fused::Form::sliced);
  }
  expect_usual_errors(bf16, fp16);
}

TEST_F(FusedKernels, TheLargestNetworksMatchItToo) {
  Errors errors;
  compare({1, {2048, 512, 512, 512, 512, 512, 512, 512, 256}, 40}, errors);
  compare({4, {2047, 768, 1}, 17}, errors);
  compare({3, {64, 64, 64, 64, 64, 16}, 20'000}, errors);
  compare({3, {32, 64, 64, 64, 64, 3}, 1000}, errors);
}

/// The inputs are whole numbers of 64ths, which both types hold exactly.
void compare_planar(RandomNetwork network) {
  SCOPED_TRACE(network.description);
  Stream stream(Device::cuda());
  Stream host;
  const Index rows = network.shape.batch_size;
  const Index width = network.shape.widths[0];
  std::vector<double> inputs = random_values(rows * width, 1, -128, 128);
  for (double& input : inputs) input = std::floor(input) / 64;
  const Samples on_host(host, network);
  EncodedRows batch = on_host.batch(0, rows);
  batch.inputs = {inputs.data(), rows, width};
  Trainee start(stream, network, 5);
  RoundedReference reference(network.architecture,
                             start.parameters.download(stream, start.parameters.flat()),
                             network.settings.optimizer, 5, network.precision);
  const Tensors origin = reference.first_moments;
  reference.step(batch, start.optimizer.learning_rate(0, 0));

  const Samples samples(stream, network);
  const Scalar scalar = storage_of(network.precision);
  const Index pitch = round_up(rows, 16);
  Buffer values(stream.device(), scalar, width, pitch);
  ops::copy(stream, values.view().slice_columns(0, rows).transposed(),
            upload(stream, scalar, rows, width, inputs).view());
  network.shape.planar_inputs = true;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    Buffer gradients(stream.device(), scalar, width, pitch);
    Trainee trainee(stream, network, 5);
    FusedEngine engine =
        trainee.engine(stream, network, layout, {values.view().data, gradients.view().data, pitch});
    engine.reload_parameters();
    engine.train_batch(samples.batch(0, rows));
    EXPECT_LT(worst_error(trainee.tensors_in(stream, trainee.optimizer.first_moments()),
                          reference.first_moments, origin),
              1e-2);
    EXPECT_LT(
        worst_error({{"", download(stream, gradients.view().slice_columns(0, rows).transposed())}},
                    {{"", reference.input_gradient}}, {{"", std::vector<double>(rows * width)}}),
        1e-2);
  }
}

TEST_F(FusedKernels, PlanarInputsGetTheirGradient) {
  compare_planar({3, {32, 64, 64, 3}, 300});
  compare_planar({6, {41, 50, 2}, 77});
  compare_planar({8, {70, 90, 30, 20}, 100});
}

/// Returns the number of layouts of that form which it compared.
int compare_members(const RandomNetwork& network, fused::Form form) {
  Stream stream(Device::cuda());
  const Samples samples(stream, network);
  Buffer orders(stream.device(), Scalar::int32, 2, samples.rows);
  ops::copy(stream, orders.view().slice_rows(0, 1), samples.order.view().transposed());
  ops::copy(stream, orders.view().slice_rows(1, 1),
            samples.order.view().slice_rows(samples.rows - 1, samples.rows, -1).transposed());
  int compared = 0;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != form) continue;
    ++compared;
    const auto trained = [&](Index first, Index count) {
      Trainee trainee(stream, network, 5 + first, count);
      FusedEngine engine = trainee.engine(stream, network, layout);
      engine.reload_parameters();
      engine.train_chunk(rows_of(samples.data),
                         orders.view().slice_rows(first, count).slice_columns(0, 137).transposed());
      const std::vector<double> losses = engine.take_loss_sums();
      std::vector<std::vector<double>> results;
      for (Index i = 0; i < count; ++i) {
        results.push_back(download(stream, trainee.parameters.flat(i)));
        results.push_back({losses[i]});
      }
      return results;
    };
    auto alone = trained(0, 1);
    std::ranges::copy(trained(1, 1), std::back_inserter(alone));
    EXPECT_NE(alone[0], alone[2]);
    EXPECT_TRUE(trained(0, 2) == alone);
  }
  return compared;
}

/// racecheck's time grows with the blocks that run, so these tests take one step on one tile of
/// rows. The first network has only ReLUs, and the outputs take each of the loss's three widths.
class TiledForm : public OnGpu, public testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(FusedKernels, TiledForm, testing::Values(3U, 4U, 5U, 8U));

TEST_P(TiledForm, EveryTilingTakesTheSameStep) {
  const std::map<unsigned, std::vector<Index>> widths{
      {3, {300, 70, 130, 3}}, {4, {20, 50, 60, 3}}, {5, {40, 130, 26}}, {8, {40, 70, 50}}};
  const RandomNetwork network(GetParam(), widths.at(GetParam()), 13);
  Stream stream(Device::cuda());
  const Samples samples(stream, network);
  Trainee untrained(stream, network, 5);
  const Tensors origin = untrained.tensors_in(stream, untrained.optimizer.first_moments());
  std::vector<Tensors> gradients;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != fused::Form::tiled) continue;
    Trainee trainee(stream, network, 5);
    FusedEngine engine = trainee.engine(stream, network, layout);
    engine.reload_parameters();
    engine.train_batch(samples.batch(0, network.shape.batch_size));
    gradients.push_back(trainee.tensors_in(stream, trainee.optimizer.first_moments()));
    EXPECT_LT(worst_error(gradients.back(), gradients.front(), origin), 1e-2);
  }
  EXPECT_GE(gradients.size(), 2);
}

/// These tests take one form at a time, and are short enough for compute-sanitizer.
class Forms : public OnGpu, public testing::WithParamInterface<fused::Form> {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped() || HasFailure() || GetParam() == fused::Form::tiled) return;
    if (!gpu_of(Stream(Device::cuda())).has_wgmma)
      GTEST_SKIP() << "this GPU, or the build's code for it, lacks the form";
  }
};
INSTANTIATE_TEST_SUITE_P(FusedKernels, Forms,
                         testing::Values(fused::Form::tiled, fused::Form::resident,
                                         fused::Form::sliced));

// A peak that is far too low makes every gradient of the first step overflow.
TEST_P(Forms, SkipAStepThatOverflowsAndGoOn) {
  constexpr Index batch = 200;
  RandomNetwork network(3, {20, 64, 50, 3}, batch);
  network.precision = Precision::fp16;
  network.shape.fp16 = true;
  network.settings = read_settings(R"({"optimizer": "adam", "schedule": "constant"})", ".");
  Stream stream(Device::cuda());
  const Samples samples(stream, network);
  Trainee start(stream, network, 5);
  std::set<bool> modes;
  for (const fused::Layout& layout : network.layouts(gpu_of(stream))) {
    if (layout.tiling.form != GetParam()) continue;
    SCOPED_TRACE(describe(layout.tiling));
    modes.insert(layout.tiling.persistent);
    const auto trained = [&](Index first_step, Index count, float peak) {
      Trainee trainee(stream, network, 5);
      trainee.optimizer.go_to_step(first_step);
      trainee.optimizer.set_gradient_peak(stream, 0, peak);
      FusedEngine engine = trainee.engine(stream, network, layout);
      engine.reload_parameters();
      engine.train_chunk(rows_of(samples.data),
                         samples.order.view().slice_rows(first_step * batch, count * batch));
      return std::pair(download(stream, trainee.parameters.flat()),
                       trainee.optimizer.gradient_peak(stream, 0));
    };
    const auto [skipped, next_peak] = trained(0, 1, min_peak);
    EXPECT_TRUE(skipped == download(stream, start.parameters.flat()));
    EXPECT_EQ(next_peak, trained(0, 1, 0).second);
    const auto second_alone = trained(1, 1, next_peak);
    EXPECT_TRUE(second_alone.first != skipped);
    EXPECT_TRUE(trained(0, 2, min_peak) == second_alone);
  }
  EXPECT_EQ(modes.size(), GetParam() == fused::Form::resident ? 2 : 1);
}

TEST_P(Forms, TrainMembersSideBySideAsTheyDoAlone) {
  using fused::Form;
  const Form form = GetParam();
  if (form == Form::sliced) {
    EXPECT_GT(compare_members({4, {20, 50, 100, 3}, 100, /*sliceable=*/true}, form), 0);
    EXPECT_GT(compare_members({3, {54, 200, 256, 7}, 130}, form), 0);
    EXPECT_GT(compare_members({7, {16, 128, 70, 4}, 100}, form), 0);
    return;
  }
  EXPECT_GT(compare_members({4, {20, 50, 60, 3}, 100}, form), 0);
  EXPECT_GT(compare_members({3, {16, 64, 4}, 100}, form), 0);
  if (form == Form::resident) return;  // It takes only narrow networks.
  EXPECT_GT(compare_members({5, {40, 130, 26}, 100}, form), 0);
  EXPECT_GT(compare_members({8, {40, 70, 50}, 100}, form), 0);
}

}  // namespace
}  // namespace matchstick::test
