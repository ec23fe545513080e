// The fused kernels, in every form, against a float64 reference.

#include <cmath>

#include "tests/core/fused_training.hpp"

namespace matchstick::test {
namespace {

using namespace detail;
using FusedKernels = OnGpu;

struct Result {
  Tensors gradients;  ///< the first moments after one step, which are the gradients to scale
  Tensors weights;
  double loss = 0;
  bool operator==(const Result&) const = default;
};

Result train(Stream& stream, const RandomNetwork& network, const fused::Layout& layout,
             const RandomRows& samples, bool as_graph) {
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

/// The result of training the reference. Each bias first moves by up to `nudge`, at random from the
/// seed `draw`.
struct Expected : Result {
  explicit Expected(const RandomNetwork& network, double nudge = 0, unsigned draw = 0) {
    Stream host;
    const RandomRows samples(host, network);
    Trainee start(host, network, 5);
    NamedTensors tensors = start.parameters.download(host, start.parameters.flat());
    for (auto& [name, tensor] : tensors) {
      if (!name.ends_with("bias")) continue;
      const std::vector<double> moves = random_values(std::ssize(tensor.values), draw, -1, 1);
      for (std::size_t i = 0; i < moves.size(); ++i)
        tensor.values[i] += static_cast<float>(nudge * moves[i]);
    }
    RoundedReference reference(network.architecture, tensors, network.settings.optimizer, 5,
                               network.precision);
    origin = {reference.first_moments, reference.weights};
    const Index batch = network.shape.batch_size;
    for (Index step = 0; step < trainee_steps; ++step) {
      loss +=
          reference.step(samples.batch(step * batch, std::min(batch, samples.rows - step * batch)),
                         start.optimizer.learning_rate(0, step));
      if (step == 0) gradients = reference.first_moments;
    }
    weights = reference.weights;
  }

  double gradient_error(const Result& result) const {
    return worst_error(result.gradients, gradients, origin.gradients);
  }
  double weight_error(const Result& result) const {
    return worst_error(result.weights, weights, origin.weights);
  }

  Result origin;  ///< the state before the first step
};

constexpr double gradient_bound = 1e-2;
constexpr double weight_bound = 5e-2;

struct Errors {
  std::vector<double> gradients;
  std::vector<double> weights;
};

/// Trains in every form, or in the `only` one, and adds each one's errors.
void compare(const RandomNetwork& network, Errors& errors, std::optional<fused::Form> only = {}) {
  SCOPED_TRACE(network.description);
  const Expected expected(network);
  Stream stream(Device::cuda());
  const RandomRows samples(stream, network);
  std::vector<fused::Layout> layouts = network.layouts(gpu_of(stream));
  std::erase_if(layouts, [&](const auto& layout) { return only && layout.tiling.form != only; });
  ASSERT_GE(layouts.size(), only ? 1 : 2);
  for (const fused::Layout& layout : layouts) {
    SCOPED_TRACE(describe(layout.tiling));
    const Result result = train(stream, network, layout, samples, /*as_graph=*/false);
    errors.gradients.push_back(expected.gradient_error(result));
    errors.weights.push_back(expected.weight_error(result));
    EXPECT_LT(errors.gradients.back(), gradient_bound);
    EXPECT_LT(errors.weights.back(), weight_bound);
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

/// The kernels are not compared on these networks. As the next test shows, a change as small as
/// float32's rounding moves the reference's own gradient past the bound.
constexpr unsigned unstable_seeds[] = {5, 38};

TEST(RoundedReference, IsUnstableOnTheSkippedNetworks) {
  for (const unsigned seed : unstable_seeds) {
    const RandomNetwork network(seed);
    const Expected expected(network);
    double worst = 0;
    for (unsigned draw = 0; draw < 16; ++draw)
      worst = std::max(worst, expected.gradient_error(Expected(network, 1e-7, draw)));
    EXPECT_GT(worst, gradient_bound) << network.description;
  }
}

class RandomNetworks : public OnGpu, public testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(FusedKernels, RandomNetworks, testing::Values(0U, 48U));

TEST_P(RandomNetworks, MatchTheRoundedReferenceInEveryForm) {
  Errors bf16;
  Errors fp16;
  for (unsigned seed = GetParam(); seed < GetParam() + 48; ++seed) {
    if (std::ranges::count(unstable_seeds, seed) > 0) continue;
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
  const RandomRows on_host(host, network);
  EncodedRows batch = on_host.batch(0, rows);
  batch.inputs = {inputs.data(), rows, width};
  Trainee start(stream, network, 5);
  RoundedReference reference(network.architecture,
                             start.parameters.download(stream, start.parameters.flat()),
                             network.settings.optimizer, 5, network.precision);
  const Tensors origin = reference.first_moments;
  reference.step(batch, start.optimizer.learning_rate(0, 0));

  const RandomRows samples(stream, network);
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

}  // namespace
}  // namespace matchstick::test
