#include <cmath>
#include <deque>
#include <matchstick/kernels/detail/map_plan.hpp>

#include "tests/kernels/arena.hpp"
#include "tests/kernels/operation_table.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_DEVICES(Elementwise);

/// Runs an operation on operands of random kinds, and compares it with a plain loop.
testing::AssertionResult matches_a_loop(Stream& stream, Dice& dice, const Operation& operation,
                                        Scalar scalar, Index rows, Index columns) {
  const bool tidy = dice.below(3) == 0;
  Arena out(stream, dice, scalar, rows, columns, tidy);
  std::deque<Arena> arenas;
  std::vector<Operand> operands;
  std::vector<std::function<double(Index, Index)>> readers;
  for (std::size_t i = 0; i < operation.operands.size(); ++i) {
    const Index kind = dice.below(9);
    if (kind == 0) {
      const double number = dice.value(scalar);
      operands.emplace_back(number);
      readers.emplace_back([number](Index, Index) { return number; });
    } else if (kind == 1) {
      operands.emplace_back(out.view);
      readers.emplace_back(std::ref(out));
    } else {
      const bool one_row = kind == 2 || kind == 3;
      const bool one_column = kind == 2 || kind == 4;
      Arena& in = arenas.emplace_back(stream, dice, scalar, one_row ? 1 : rows,
                                      one_column ? 1 : columns, tidy);
      operands.emplace_back(kind == 2 ? in.view : in.view.broadcast(rows, columns));
      readers.emplace_back([&in, one_row, one_column](Index row, Index column) {
        return in(one_row ? 0 : row, one_column ? 0 : column);
      });
    }
  }
  operation.run(stream, out.view, operands);

  std::vector<double> values(readers.size());
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = readers[i](row, column);
      const double exact = operation.reference(out(row, column), values);
      out(row, column) = scalar != Scalar::int32 ? exact
                         : std::isfinite(exact)  ? std::trunc(exact)
                                                 : 0;
    }
  }
  return out.agrees(stream);
}

TEST_P(Elementwise, EveryOperationMatchesAPlainLoopOnRandomViews) {
  Dice dice(1);
  for (const auto& [name, operation] : operation_table()) {
    for (const Scalar scalar : {Scalar::float32, Scalar::float64, Scalar::int32}) {
      if (scalar == Scalar::int32 && !operation.takes_integers) continue;
      for (int trial = 0; trial < 16; ++trial) {
        const Index rows = dice.extent();
        ASSERT_TRUE(matches_a_loop(stream(), dice, operation, scalar, rows, dice.extent()))
            << name << " of " << name_of(scalar) << ", trial " << trial;
      }
    }
  }
}

TEST_P(Elementwise, WorkThatSpansBlocksAndThreadsMatchesAPlainLoop) {
  Dice dice(2);
  for (int trial = 0; trial < 60; ++trial) {
    const auto [rows, columns] = dice.pick<std::pair<Index, Index>>(
        {{130, 131}, {1, 20'001}, {9, 2'100}, {1'100, 12}, {2, 70'001}, {70'001, 1}});
    const char* name = dice.pick({"add", "square", "add_scaled_sum"});
    ASSERT_TRUE(matches_a_loop(stream(), dice, operation_table().at(name),
                               dice.pick({Scalar::float32, Scalar::float64}), rows, columns))
        << name << " on " << rows << "x" << columns << ", trial " << trial;
  }
}

TEST_P(Elementwise, ConvertsBetweenAllTypesOnRandomViews) {
  Dice dice(3);
  const auto scalars = {Scalar::float32, Scalar::float64, Scalar::int32, Scalar::bfloat16,
                        Scalar::float16};
  for (int trial = 0; trial < 400; ++trial) {
    const bool tidy = trial % 2 == 0;
    const Index rows = dice.extent();
    const Index columns = dice.extent();
    Arena in(stream(), dice, dice.pick(scalars), rows, columns, tidy);
    Arena out(stream(), dice, dice.pick(scalars), rows, columns, tidy);
    ops::convert(stream(), out.view, in.view);
    for (Index i = 0; i < rows * columns; ++i) {
      const double value = in(i / columns, i % columns);
      out(i / columns, i % columns) = out.view.scalar == Scalar::int32 ? std::trunc(value) : value;
    }
    ASSERT_TRUE(out.agrees(stream())) << "trial " << trial;
  }
}

TEST_P(Elementwise, ConversionToInt32SaturatesAndTakesNanAsZero) {
  for (const Scalar scalar : {Scalar::float32, Scalar::float64}) {
    const Buffer in = upload(stream(), scalar, 1, 6, {NAN, INFINITY, -1e30, 0x1p31, -2.9, 2.9});
    Buffer out(device(), Scalar::int32, 1, 6);
    ops::convert(stream(), out.view(), in.view());
    EXPECT_THAT(download(stream(), out.view()),
                testing::ElementsAre(0, INT32_MAX, INT32_MIN, INT32_MAX, -2, 2));
  }
}

TEST_P(Elementwise, BFloat16RoundsToNearestEven) {
  const Buffer in = upload(stream(), Scalar::float32, 1, 5,
                           {1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-8 + 0x1p-20, NAN, 3.4e38});
  Buffer out(device(), Scalar::bfloat16, 1, 5);
  ops::convert(stream(), out.view(), in.view());
  EXPECT_TRUE(
      close(download(stream(), out.view()), {1, 1 + 0x1p-6, 1 + 0x1p-7, NAN, INFINITY}, 0, 0));
}

TEST_P(Elementwise, Float16RoundsToNearestEvenAcrossItsRange) {
  const Buffer in = upload(stream(), Scalar::float32, 1, 10,
                           {1 + 0x1p-11, -1 - 0x3p-11, 0x1p-25, 0x3p-25, 0x1p-14 - 0x1p-26, 65519,
                            65520, -1e30, NAN, 0x3ffp-24});
  Buffer out(device(), Scalar::float16, 1, 10);
  ops::convert(stream(), out.view(), in.view());
  EXPECT_TRUE(close(
      download(stream(), out.view()),
      {1, -1 - 0x1p-9, 0, 0x1p-23, 0x1p-14, 65504, INFINITY, -INFINITY, NAN, 0x3ffp-24}, 0, 0));
}

TEST_P(Elementwise, Int32WrapsAndDividesByZeroToZero) {
  const Buffer a = upload(stream(), Scalar::int32, 1, 3, {INT32_MAX, INT32_MIN, -7});
  const Buffer b = upload(stream(), Scalar::int32, 1, 3, {0, -1, 2});
  Buffer out(device(), Scalar::int32, 1, 3);
  const auto result = [&] { return download(stream(), out.view()); };
  ops::add(stream(), out.view(), a.view(), 1);
  EXPECT_THAT(result(), testing::ElementsAre(INT32_MIN, INT32_MIN + 1, -6));
  ops::multiply(stream(), out.view(), a.view(), 2);
  EXPECT_THAT(result(), testing::ElementsAre(-2, 0, -14));
  ops::divide(stream(), out.view(), a.view(), b.view());
  EXPECT_THAT(result(), testing::ElementsAre(0, INT32_MIN, -3));
  ops::abs(stream(), out.view(), a.view());
  EXPECT_THAT(result(), testing::ElementsAre(INT32_MAX, INT32_MIN, 7));
}

TEST(CpuElementwise, GivesTheSameBitsWithAnyNumberOfThreads) {
  constexpr Index size = 100'003;
  const auto result = [](int threads) {
    Stream stream(Device::cpu(), Threads{threads});
    Buffer values = upload(stream, Scalar::float32, 1, size, random_values(size, 4, -5, 5));
    ops::swish(stream, values.view(), values.view());
    return download(stream, values.view());
  };
  EXPECT_TRUE(close(result(3), result(1), 0, 0));
  EXPECT_TRUE(close(result(7), result(1), 0, 0));
}

TEST(MapPlan, MergesDimensionsAndPicksThePath) {
  using detail::MapPath;
  const Stream stream;
  Buffer first({}, Scalar::float32, 32, 32);
  Buffer second({}, Scalar::float32, 32, 32);
  const View out = first.view();
  const View in = second.view();
  const auto plan = [&](View to, const Operand& from) {
    return detail::plan_map("f(out, a)", stream, to, to.scalar, {from});
  };
  EXPECT_EQ(plan(out, in).path, MapPath::vector);
  EXPECT_EQ(plan(out, in).out.columns, 1024);
  EXPECT_EQ(plan(out.transposed(), in.transposed()).out.columns, 1024);
  EXPECT_EQ(plan(out, 2.0).path, MapPath::vector);
  EXPECT_EQ(plan(out, in.slice_rows(0, 1).broadcast(32, 32)).path, MapPath::vector);
  EXPECT_EQ(plan(out.slice_columns(4, 9), in.slice_columns(0, 9)).path, MapPath::vector);
  EXPECT_EQ(plan(out, in.transposed()).path, MapPath::tiled);
  EXPECT_EQ(plan(out.transposed(), in).path, MapPath::tiled);
  EXPECT_EQ(plan(out.slice_columns(1, 9), in.slice_columns(0, 9)).path, MapPath::strided);
  EXPECT_EQ(plan(out.slice_columns(0, 9), in.slice_columns(0, 9, 2)).path, MapPath::strided);
}

using HugeViews = OnGpu;

TEST_F(HugeViews, MoreThanTwoToThe31ElementsTakeEveryPath) {
  constexpr Index side = 46'344;
  static_assert(side * side > Index{1} << 31);
  Stream stream(Device::cuda());
  Buffer first(Device::cuda(), Scalar::float32, side, side);
  Buffer second(Device::cuda(), Scalar::float32, side, side);
  const View a = first.view();
  const View b = second.view();
  const auto element = [](View view, Index row, Index column) {
    return view.slice_rows(row, 1).slice_columns(column, 1);
  };
  Buffer result(Device::cuda(), Scalar::float32, 1, 1);
  Buffer position(Device::cuda(), Scalar::float64, 1, 1);

  ops::fill(stream, a, 1);
  ops::fill(stream, element(a, side - 3, side - 1), 5);
  ops::add(stream, b, a.transposed(), 1);
  const View misaligned = b.reshaped(1, side * side).slice_columns(1, side * side - 1);
  ops::multiply(stream, misaligned, misaligned, 3);

  ops::reduce_min(stream, result.view(), misaligned);
  EXPECT_EQ(download(stream, result.view())[0], 6);
  EXPECT_EQ(download(stream, element(b, side - 1, side - 3))[0], 18);
  ops::argmax(stream, position.view(), b);
  EXPECT_EQ(download(stream, position.view())[0], side * side - 3);
}

TEST_F(HugeViews, MoreRowsAndColumnsThanAGridHasBlocks) {
  constexpr Index length = 5'000'000;  // more than 65,535 tiles, and blocks of rows
  Stream stream(Device::cuda());
  Buffer wide(Device::cuda(), Scalar::float32, 8, length);
  Buffer tall(Device::cuda(), Scalar::float32, length, 8);
  Buffer back(Device::cuda(), Scalar::float32, 8, length);
  ops::random_uniform(stream, wide.view(), {1}, 1, 2);
  ops::copy(stream, tall.view(), wide.view().transposed());
  ops::add(stream, tall.view().slice_columns(1, 7), tall.view().slice_columns(1, 7), 0);
  ops::subtract(stream, back.view(), tall.view().transposed(), wide.view());
  ops::abs(stream, back.view(), back.view());
  Buffer worst(Device::cuda(), Scalar::float32, 1, 1);
  ops::reduce_max(stream, worst.view(), back.view());
  EXPECT_EQ(download(stream, worst.view())[0], 0);

  Buffer rows(Device::cuda(), Scalar::float32, 70'000, 1'028);  // a block to each row
  const View gapped = rows.view().slice_columns(0, 1'025);
  ops::fill(stream, gapped, 3);
  ops::reduce_min(stream, worst.view(), gapped);
  EXPECT_EQ(download(stream, worst.view())[0], 3);
}

}  // namespace
}  // namespace matchstick::test
