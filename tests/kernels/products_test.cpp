#include <cmath>

#include "tests/kernels/arena.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_DEVICES(Products);

TEST_P(Products, MatmulMatchesAPlainLoopOnRandomViews) {
  Dice dice(6);
  for (int trial = 0; trial < 300; ++trial) {
    const Scalar scalar =
        dice.pick({Scalar::float32, Scalar::float64, Scalar::bfloat16, Scalar::float16});
    const Index rows = dice.extent();
    const Index depth = dice.extent();
    const Index columns = dice.extent();
    const double alpha = dice.pick({1.0, -0.5});
    const double beta = dice.pick({0.0, 1.0, 2.0});
    Arena a(stream(), dice, scalar, rows, depth);
    Arena b(stream(), dice, scalar, depth, columns);
    Arena c(stream(), dice, detail::arithmetic_of(scalar), rows, columns);
    if (beta == 0) ops::fill(stream(), c.view, NAN);  // it must not be read
    ops::matmul(stream(), c.view, a.view, b.view, alpha, beta);
    for (Index i = 0; i < rows * columns; ++i) {
      double& result = c(i / columns, i % columns);
      result *= beta;
      for (Index k = 0; k < depth; ++k) result += alpha * a(i / columns, k) * b(k, i % columns);
    }
    ASSERT_TRUE(c.agrees(stream())) << "trial " << trial;
  }
}

TEST_P(Products, MatvecAndRank1UpdateMatchAPlainLoopOnRandomViews) {
  Dice dice(7);
  for (int trial = 0; trial < 200; ++trial) {
    const Scalar scalar = dice.pick({Scalar::float32, Scalar::float64});
    const Index rows = trial % 40 == 0 ? 3 : dice.extent();
    const Index columns = trial % 40 == 0 ? 40'000 : dice.extent();
    Arena a(stream(), dice, scalar, rows, columns);
    Arena u(stream(), dice, scalar, rows, 1);
    Arena v(stream(), dice, scalar, 1, columns);
    const ops::Scale alpha{4, dice.below(2) == 0, dice.below(2) == 0};
    ops::rank1_update(stream(), a.view, u.view, v.view.transposed(), alpha);
    for (Index i = 0; i < rows * columns; ++i) {
      a(i / columns, i % columns) += (alpha.divide ? 0.25 : 4) * (alpha.negate ? -1 : 1) *
                                     u(i / columns, 0) * v(0, i % columns);
    }
    ASSERT_TRUE(a.agrees(stream())) << "trial " << trial;

    Arena matrix(stream(), dice, scalar, rows, columns);
    ops::matvec(stream(), u.view, matrix.view, v.view);
    for (Index row = 0; row < rows; ++row) {
      u(row, 0) = 0;
      for (Index k = 0; k < columns; ++k) u(row, 0) += matrix(row, k) * v(0, k);
    }
    ASSERT_TRUE(u.agrees(stream())) << "trial " << trial;
  }
}

}  // namespace
}  // namespace matchstick::test
