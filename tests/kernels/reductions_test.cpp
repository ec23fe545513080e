#include <cmath>
#include <numeric>

#include "tests/kernels/arena.hpp"

namespace matchstick::test {
namespace {

using Line = std::vector<double>;

struct Reduction {
  void (*call)(Stream&, View, ConstView);
  double (*reference)(const Line&);
};

double total(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }

const std::vector<Reduction>& reductions() {
  static const std::vector<Reduction> all{
      {ops::sum, total},
      {ops::mean, [](const Line& line) { return total(line) / static_cast<double>(line.size()); }},
      {ops::reduce_min,
       [](const Line& line) { return line.empty() ? NAN : std::ranges::min(line); }},
      {ops::reduce_max,
       [](const Line& line) { return line.empty() ? NAN : std::ranges::max(line); }},
      {ops::argmax, [](const Line& line) {
         return line.empty() ? -1
                             : static_cast<double>(std::ranges::max_element(line) - line.begin());
       }}};
  return all;
}

/// Every tenth shape is long enough to be divided among warps, blocks or threads.
std::pair<Index, Index> random_shape(Dice& dice, int trial) {
  if (trial % 10 != 0) return {dice.extent(), dice.extent()};
  return dice.pick<std::pair<Index, Index>>(
      {{2, 40'000}, {17'000, 3}, {5, 300}, {3, 1'025}, {2, 16'384}, {2, 7'000}, {1'500, 33}});
}

SUITE_ON_DEVICES(Reductions);

TEST_P(Reductions, MatchAPlainLoopOnRandomViews) {
  Dice dice(8);
  for (int trial = 0; trial < 600; ++trial) {
    const Reduction& reduction = reductions()[dice.below(5)];
    const Scalar scalar =
        dice.pick({Scalar::float32, Scalar::float64, Scalar::bfloat16, Scalar::float16});
    const auto [rows, columns] = random_shape(dice, trial);
    const Index axis = dice.below(3);
    Arena in(stream(), dice, scalar, rows, columns);
    Scalar out_scalar = detail::arithmetic_of(scalar);
    if (reduction.call == ops::argmax) out_scalar = Scalar::int32;
    Arena out(stream(), dice, out_scalar, axis == 0 ? rows : 1, axis == 1 ? columns : 1);
    reduction.call(stream(), out.view, in.view);

    std::vector<Line> lines(out.view.size());
    for (Index i = 0; i < rows * columns; ++i) {
      lines[axis == 0   ? i / columns
            : axis == 1 ? i % columns
                        : 0]
          .push_back(in(i / columns, i % columns));
    }
    for (Index i = 0; i < std::ssize(lines); ++i) {
      out(axis == 0 ? i : 0, axis == 1 ? i : 0) = reduction.reference(lines[i]);
    }
    ASSERT_TRUE(out.agrees(stream())) << "trial " << trial;
  }
}

TEST_P(Reductions, NanLosesToAnyNumber) {
  const Buffer in =
      upload(stream(), Scalar::float32, 3, 3, {NAN, 2, 1, NAN, NAN, NAN, NAN, -INFINITY, NAN});
  Buffer values(device(), Scalar::float32, 3, 1);
  Buffer positions(device(), Scalar::int32, 3, 1);
  ops::reduce_min(stream(), values.view(), in.view());
  EXPECT_TRUE(close(download(stream(), values.view()), {1, NAN, -INFINITY}, 0, 0));
  ops::argmax(stream(), positions.view(), in.view());
  EXPECT_THAT(download(stream(), positions.view()), testing::ElementsAre(1, -1, 1));
}

TEST_P(Reductions, ALongSumKeepsItsDigits) {
  constexpr Index count = 30'000'000;
  const Buffer tenth = upload(stream(), Scalar::float32, 1, 1, {0.1});
  Buffer sum(device(), Scalar::float32, 1, 1);
  ops::sum(stream(), sum.view(), tenth.view().broadcast(1, count));
  EXPECT_TRUE(close(download(stream(), sum.view()), {0.1 * count}, 1e-6, 0));
}

SUITE_ON_DEVICES(Softmax);

TEST_P(Softmax, AndItsDerivativeMatchAPlainLoopOnRandomViews) {
  Dice dice(9);
  for (int trial = 0; trial < 300; ++trial) {
    const Scalar scalar = dice.pick({Scalar::float32, Scalar::float64});
    const auto [rows, columns] = random_shape(dice, trial);
    Arena logits(stream(), dice, scalar, rows, columns);
    Arena separate(stream(), dice, scalar, rows, columns);
    Arena gradient(stream(), dice, scalar, rows, columns);
    Arena& p = trial % 3 == 0 ? logits : separate;
    ops::softmax(stream(), p.view, logits.view);
    ops::softmax_derivative(stream(), gradient.view, p.view, gradient.view);
    const Line computed = download(stream(), p.view);  // the derivative's input, as it was rounded
    Line probabilities;
    for (Index row = 0; row < rows; ++row) {
      double sum = 0;
      double mean = 0;
      for (Index i = 0; i < columns; ++i) sum += std::exp(logits(row, i));
      for (Index i = 0; i < columns; ++i) {
        probabilities.push_back(std::exp(logits(row, i)) / sum);
        p(row, i) = computed[row * columns + i];
        mean += p(row, i) * gradient(row, i);
      }
      for (Index i = 0; i < columns; ++i) gradient(row, i) = p(row, i) * (gradient(row, i) - mean);
    }
    ASSERT_TRUE(p.agrees(stream())) << "trial " << trial;
    ASSERT_TRUE(close(computed, probabilities, 2e-6, 0)) << "trial " << trial;
    ASSERT_TRUE(gradient.agrees(stream())) << "trial " << trial;
  }
}

TEST_P(Softmax, DoesNotOverflow) {
  Buffer values = upload(stream(), Scalar::float32, 3, 2, {-1000, -1000, 1000, 0, -INFINITY, 3});
  ops::softmax(stream(), values.view(), values.view());
  EXPECT_THAT(download(stream(), values.view()), testing::ElementsAre(0.5, 0.5, 1, 0, 0, 1));
}

}  // namespace
}  // namespace matchstick::test
