// scripts/check-arm.sh also runs this file under an emulator, so it needs only the kernels.

#include <cmath>
#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/copy.hpp>
#include <matchstick/kernels/products.hpp>
#include <random>

#include "kernels/internal/layer_ops.hpp"
#include "tests/kernels/instruction_sets.hpp"

namespace matchstick::test {
namespace {

using namespace detail;

/// Seeded values between -2 and 2, in padded rows.
struct Padded {
  Padded(Index rows, Index columns, std::uint64_t seed, Scalar scalar = Scalar::float32)
      : buffer({}, scalar, rows, padded_pitch(columns)),
        view(buffer.view().slice_columns(0, columns)) {
    Stream stream;
    ops::random_uniform(stream, buffer.view(), {seed}, -2, 2);
  }
  Strided<float> strided() const { return {static_cast<float*>(view.data), view.row_stride}; }

  Buffer buffer;
  View view;
};

/// Gives the values row by row.
std::vector<double> values_of(ConstView view) {
  Stream stream;
  std::vector<double> values(view.size());
  ops::convert(stream, {values.data(), view.rows, view.columns}, view);
  return values;
}

void expect_near(ConstView actual, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> values = values_of(actual);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i]))) continue;
    FAIL() << "value " << i << " is " << values[i] << ", and not " << expected[i];
  }
}

SUITE_ON_INSTRUCTION_SETS(VectorKernel);

TEST_P(VectorKernel, ProductsOfAnyShapeAndLayoutMatchPlainSums) {
  std::mt19937 dice(1);
  Stream stream({}, Threads{3});
  std::vector<std::array<Index, 3>> shapes{{1, 9, 70},  {1, 5, 3},   {70, 1, 33}, {1, 1, 1},
                                           {260, 3, 5}, {3, 530, 6}, {7, 5, 530}, {140, 33, 90}};
  for (int i = 0; i < 16; ++i) {
    const auto up_to = [&](Index most) { return 1 + static_cast<Index>(dice() % most); };
    shapes.push_back({up_to(14), up_to(150), up_to(70)});
  }
  for (unsigned turn = 0; const auto& [rows, columns, depth] : shapes) {
    for (const bool flips_b : {false, true}) {
      const bool flips_a = dice() % 2 == 0;
      const Scalar scalar = ++turn % 5 == 0 ? Scalar::float64 : Scalar::float32;
      // The operands have no padding, so that the sanitizers see any read past their ends.
      Buffer a({}, scalar, flips_a ? depth : rows, flips_a ? rows : depth);
      Buffer b({}, scalar, flips_b ? columns : depth, flips_b ? depth : columns);
      ops::random_uniform(stream, a.view(), {1}, -1, 1);
      ops::random_uniform(stream, b.view(), {2}, -1, 1);
      const View left = flips_a ? a.view().transposed() : a.view();
      const View right = flips_b ? b.view().transposed() : b.view();
      const Padded c(rows, columns, 3, scalar);
      const std::vector<double> x = values_of(left);
      const std::vector<double> y = values_of(right);
      std::vector<double> expected = values_of(c.buffer.view());
      for (Index i = 0; i < rows * columns; ++i) {
        const double* const row = &x[i / columns * depth];
        const double* const column = &y[i % columns];
        double sum = 0;
        for (Index k = 0; k < depth; ++k) sum += row[k] * column[k * columns];
        double& place = expected[i / columns * c.view.row_stride + i % columns];
        place = 0.5 * sum - 2 * place;
      }
      ops::matmul(stream, c.view, left, right, 0.5, -2);
      SCOPED_TRACE(testing::Message() << rows << " by " << columns << " by " << depth);
      expect_near(c.buffer.view(), expected, scalar == Scalar::float64 ? 1e-13 : 1e-5);
    }
  }
}

TEST_P(VectorKernel, SkippingZerosChangesNoBit) {
  Stream stream;
  for (const Index depth : {5, 64, 101}) {
    for (const bool transposed : {false, true}) {
      constexpr Index rows = 21;
      constexpr Index columns = 140;
      const Padded a(transposed ? depth : rows, transposed ? rows : depth, 1);
      ops::dropout(stream, a.view, a.view, 0.8, {2});
      const Padded b(depth, columns, 3);
      const auto multiplied = [&](bool skips_zeros) {
        const Padded c(rows, columns, 4);
        kernels().multiply({.c = c.strided(),
                            .a = transposed ? a.strided().transposed() : a.strided(),
                            .b = b.strided(),
                            .rows = rows,
                            .columns = columns,
                            .depth = depth,
                            .adds_to_c = transposed,
                            .b_is_padded = transposed,
                            .skips_zeros = skips_zeros});
        return values_of(c.view);
      };
      EXPECT_EQ(multiplied(true), multiplied(false)) << depth;
      if (depth == 5) continue;
      // Only a term that is really skipped can hide a NaN.
      ops::fill(stream, (transposed ? a.view.transposed() : a.view).slice_columns(0, 1), 0);
      b.view.at<float>(0, 0) = NAN;
      EXPECT_FALSE(std::isnan(multiplied(true)[0]));
      EXPECT_TRUE(std::isnan(multiplied(false)[0]));
    }
  }
}

TEST_P(VectorKernel, SkippingTheZerosOfInputsChangesNoBitOfAWeightGradient) {
  Stream stream;
  const Index panel = kernels().panel_width;
  for (const auto& [units, inputs] : {std::pair{Index{67}, panel}, {256, panel - 3}, {130, 3}}) {
    constexpr Index batch = 150;
    const Padded above(batch, units, 1);
    const Padded values(batch, inputs, 2);
    ops::dropout(stream, values.view, values.view, 0.9, {3});
    ops::fill(stream, values.view.slice_rows(0, 1), 0);
    const auto multiplied = [&, rows = units, columns = inputs](bool skips_zeros) {
      const Padded c(rows, columns, 4);
      const Padded finished(rows, columns, 5);
      const auto finish = [&](const Region& done) {
        kernels().gather(finished.strided().from(done.row, done.column),
                         c.strided().from(done.row, done.column), nullptr, done.rows, done.columns);
      };
      kernels().multiply({.c = c.strided(),
                          .a = above.strided().transposed(),
                          .b = values.strided(),
                          .rows = rows,
                          .columns = columns,
                          .depth = batch,
                          .b_is_padded = true,
                          .skips_zeros = skips_zeros,
                          .finish = RegionVisitor(&finish)});
      return values_of(finished.view);
    };
    EXPECT_EQ(multiplied(true), multiplied(false)) << units;
    above.view.at<float>(0, 0) = NAN;
    EXPECT_EQ(std::isnan(multiplied(true)[0]), kernels().name == "scalar") << units;
  }
}

TEST(CpuBf16, ProductsMatchSumsOfRoundedOperands) {
  SKIP_WITHOUT_BF16();
  std::mt19937 dice(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(dice() % most); };
  std::vector<std::array<Index, 3>> shapes{{1, 1, 1}, {256, 17, 32}, {16, 530, 5}, {33, 48, 530}};
  for (int i = 0; i < 32; ++i) shapes.push_back({up_to(70), up_to(70), up_to(70)});
  for (unsigned turn = 0; const auto& [rows, columns, depth] : shapes) {
    const bool flips_a = (++turn & 1U) != 0;
    const bool flips_b = (turn & 2U) != 0;
    const Padded a(flips_a ? depth : rows, flips_a ? rows : depth, 1);
    const Padded b(flips_b ? columns : depth, flips_b ? depth : columns, 2);
    const Padded bias(1, columns, 3);
    // The last row of each result lies outside the product, and must stay as it is.
    const Padded results[] = {{rows + 1, columns, 4}, {rows + 1, columns, 4}};
    for (const int i : {0, 1}) {
      const auto negate = [&](const Region& done) {
        for (Index k = 0; k < done.rows * done.columns; ++k) {
          *results[i].strided().at(done.row + k / done.columns, done.column + k % done.columns) *=
              -1;
        }
      };
      (i == 0 ? bf16_kernels()->multiply
              : multiply_rounded)({.c = results[i].strided(),
                                   .a = flips_a ? a.strided().transposed() : a.strided(),
                                   .b = flips_b ? b.strided().transposed() : b.strided(),
                                   .rows = rows,
                                   .columns = columns,
                                   .depth = depth,
                                   .bias = turn % 3 == 0 ? bias.strided().data : nullptr,
                                   .adds_to_c = turn % 3 == 1,
                                   .finish = RegionVisitor(&negate)});
    }
    SCOPED_TRACE(testing::Message() << rows << " by " << columns << " by " << depth);
    expect_near(results[0].view, values_of(results[1].view), 5e-5);
  }
}

TEST_P(VectorKernel, DropoutGivesTheMaskOfTheOperation) {
  Stream stream;
  const std::uint32_t step = 77;
  const RandomKey key{0x123456789abcdef0, 0x80000003, &step};
  for (const Index width : {1, 8, 13, 128, 300}) {
    const Padded input(9, width, 1);
    const Padded expected(9, width, 2);
    const Padded output(9, width, 3);
    ops::dropout(stream, expected.view, input.view, 0.3, key);
    const ElementBlock block{
        {{}, 0.3, key}, input.strided().from(4, 0), output.strided().from(4, 0), {}, 4, width};
    for (Index column = 0; column < width; column += kernels().panel_width) {
      kernels().apply_steps(block, {0, column, 5, std::min(kernels().panel_width, width - column)});
    }
    EXPECT_EQ(values_of(output.view.slice_rows(4, 5)), values_of(expected.view.slice_rows(4, 5)));
  }
}

TEST_P(VectorKernel, EachActivationAndItsGradientMatchTheOperations) {
  Stream stream;
  for_each_formula<activation::All>([&]<class Activation>(int /*index*/) {
    SCOPED_TRACE(Activation::name);
    constexpr ActivationFormula formula = activation_formula<Activation>;
    const Padded input(3, 37, 1);
    const Padded output(3, 37, 2);
    const Padded slopes(3, 37, 3);
    const Padded gradient(3, 37, 4);
    const Padded expected(3, 37, 5);
    ElementBlock block{{formula, 0.25, {6}}, input.strided(), output.strided(), {}, 0, 37};
    if (block.steps.needs_slopes()) block.slopes = slopes.strided();
    kernels().apply_steps(block, {0, 0, 3, 37});
    ActivationValue{formula, "activation(out, a)"}(stream, expected.view, input.view);
    ops::dropout(stream, expected.view, expected.view, 0.25, {6});
    expect_near(output.view, values_of(expected.view), 1e-5);

    ops::dropout(stream, expected.view, gradient.view, 0.25, {6});
    activation_backward(stream, formula, expected.view, input.view, expected.view);
    kernels().undo_steps(block, gradient.strided(), {0, 0, 3, 37});
    expect_near(gradient.view, values_of(expected.view), 1e-5);
  });
}

TEST_P(VectorKernel, TheLossOfABlockIsThatOfItsRowsInTheBatch) {
  Stream stream;
  constexpr Index rows = 19;
  for (const Index columns : {2, 4, 7, 10, 16, 33}) {
    for (const int loss : {0, 1, 2}) {
      const LossFormula formula{loss, {0.1}};
      const Padded outputs(2 * rows, columns, 1);
      const Padded weights(2 * rows, 1, 2);
      std::vector<std::int32_t> classes(2 * rows);
      for (Index i = 0; i < 2 * rows; ++i) classes[i] = static_cast<std::int32_t>(i % columns);
      const Padded gradients[] = {{2 * rows, columns, 3}, {rows, columns, 4}};
      const Padded losses[] = {{2 * rows, 1, 5, Scalar::float64},
                               {2 * rows, 1, 5, Scalar::float64}};
      const auto first_rows = [&](Index count, int k) {
        return LossOperands{outputs.view.slice_rows(0, count),
                            {classes.data(), count, 1},
                            losses[k].view.slice_rows(0, count),
                            gradients[k].view.slice_rows(0, count),
                            weights.view.slice_rows(0, count)};
      };
      compute_loss(stream, formula, first_rows(2 * rows, 0));
      kernels().loss(formula, first_rows(rows, 1), 2 * rows);
      SCOPED_TRACE(testing::Message() << "loss " << loss << " of " << columns);
      expect_near(gradients[1].view, values_of(gradients[0].view), 1e-7);
      expect_near(losses[1].view.slice_rows(0, rows), values_of(losses[0].view), 1e-5);
    }
  }
}

TEST_P(VectorKernel, GatherCopiesAnyBits) {
  const std::int32_t order[] = {4, 0, 4, 2};
  for (const Index columns : {1, 3, 16, 21}) {
    Buffer from({}, Scalar::int32, 5, columns);
    Buffer to({}, Scalar::int32, 4, columns);
    for (std::int32_t i = 0; i < 5 * columns; ++i)
      static_cast<std::int32_t*>(from.view().data)[i] = i;
    const FlushSubnormals flush;  // As floats, small integers are subnormal.
    kernels().gather({static_cast<float*>(to.view().data), columns},
                     {static_cast<const float*>(from.view().data), columns}, order, 4, columns);
    for (Index i = 0; i < 4 * columns; ++i) {
      EXPECT_EQ(to.view().at<std::int32_t>(i / columns, i % columns),
                order[i / columns] * columns + i % columns);
    }
  }
}

TEST_P(VectorKernel, AnUpdateMatchesTheOperation) {
  Stream stream;
  const StepState state{3, 0.5F, 1.5F, 2};
  for (const auto kind : {UpdateRule::Kind::sgd, UpdateRule::Kind::adam, UpdateRule::Kind::adamw}) {
    const UpdateRule rule{kind, 0.9, 0.99, 1e-8, 0.1, /*nesterov=*/true, 0.01, /*clip_value=*/1};
    // The rows are the parameters, the gradients and the two moments.
    const Padded ours(4, 3 * 37, 1);
    const Padded theirs(4, 3 * 37, 1);
    for (const Padded* each : {&ours, &theirs}) ops::fill(stream, each->view.slice_rows(3, 1), 0.5);
    const auto row = [](const Padded& all, Index i) { return all.strided().at(i, 0); };
    kernels().update(
        {rule, state, true, {row(ours, 1), 37}, {row(ours, 0), 37}, row(ours, 2), row(ours, 3)}, 3,
        37);
    update_parameters(
        stream, rule,
        {row(theirs, 0), row(theirs, 1), row(theirs, 2), row(theirs, 3), 3 * 37, 3 * 37, &state});
    expect_near(ours.buffer.view(), values_of(theirs.buffer.view()), 1e-6);
  }
}

TEST(Subnormals, AreFlushedOnlyWhileTheGuardExists) {
  const volatile float small = 1e-30F;
  volatile float product = 0;
  {
    const FlushSubnormals flush;
    product = small * 1e-10F;
  }
  EXPECT_EQ(float{product}, 0);
  product = small * 1e-10F;
  EXPECT_GT(float{product}, 0);
}

}  // namespace
}  // namespace matchstick::test
