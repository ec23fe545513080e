#include <set>

#include "kernels/src/runtime/overlap.hpp"
#include "tests/kernels/arena.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_DEVICES(Operands);

TEST_P(Operands, MismatchesAreErrorsThatNameTheOperand) {
  Buffer first(device(), Scalar::float32, 3, 4);
  Buffer second(device(), Scalar::float32, 3, 4);
  Buffer integers(device(), Scalar::int32, 3, 4);
  const View out = first.view();
  const View a = second.view();
  Stream& s = stream();
  EXPECT_REJECTS(ops::add(s, out, a, a.transposed()),
                 "add: b is 4x3, but must be 3x4 to go with out");
  EXPECT_REJECTS(ops::add(s, out, a.slice_rows(0, 1), a), "add: a is 1x4");
  EXPECT_REJECTS(ops::add(s, out, a, integers.view()), "add: b holds int32");
  EXPECT_REJECTS(ops::exp(s, integers.view(), integers.view()), "exp: out holds int32");
  EXPECT_REJECTS(ops::affine(s, integers.view(), 2, 0.5),
                 "affine: t is 0.5, which is not an int32");
  EXPECT_REJECTS(ops::matmul(s, out, a, a), "matmul: b is 3x4, but must be 4x4");
  EXPECT_REJECTS(ops::matvec(s, out.slice_columns(0, 1), a, a.slice_columns(0, 1)),
                 "matvec: v is 3x1");
  EXPECT_REJECTS(ops::rank1_update(s, out, a.slice_rows(0, 1), a.slice_rows(0, 1), {1}),
                 "rank1_update: u is 1x4");
  EXPECT_REJECTS(ops::sum(s, out, a), "sum: out is 3x4, but must be 3x1, 1x4 or 1x1");
  EXPECT_REJECTS(ops::softmax(s, out, a.transposed()), "softmax: a is 4x3");

  View elsewhere = a;
  elsewhere.device = device().is_cuda() ? Device::cpu() : Device::cuda();
  EXPECT_REJECTS(ops::add(s, out, a, elsewhere), "add: b is on " + elsewhere.device.name());
  EXPECT_REJECTS(ops::relu(s, elsewhere, a), "relu: out is on " + elsewhere.device.name());
}

TEST_P(Operands, OnlyTheVeryViewMayOverlapTheOutput) {
  Buffer buffer(device(), Scalar::float32, 4, 4);
  const View all = buffer.view();
  Stream& s = stream();
  EXPECT_REJECTS(ops::copy(s, all, all.transposed()), "copy: a overlaps out");
  EXPECT_REJECTS(ops::add(s, all.slice_rows(0, 3), 1, all.slice_rows(1, 3)), "add: b overlaps out");
  EXPECT_REJECTS(ops::affine(s, all, all.slice_rows(0, 1).slice_columns(0, 1), 0),
                 "affine: s overlaps y");
  EXPECT_REJECTS(ops::fill(s, all.slice_rows(0, 1).broadcast(4, 4), 1),
                 "fill: out repeats elements");
  EXPECT_REJECTS(ops::matmul(s, all, all, all), "matmul: a overlaps c");
  EXPECT_REJECTS(ops::sum(s, all.slice_rows(0, 1), all), "sum: a overlaps out");

  ops::add(s, all.slice_columns(0, 2, 2), all.slice_columns(1, 2, 2), 1);  // interleaved
  EXPECT_THAT(download(s, all.slice_rows(3, 1)), testing::ElementsAre(1, 0, 1, 0));
}

TEST(Overlap, IsExactOnRandomViews) {
  Dice dice(5);
  std::vector<double> memory(200);
  int overlapping = 0;
  for (int trial = 0; trial < 5'000; ++trial) {
    std::vector<ConstView> views;
    std::vector<std::set<Index>> bytes(2);
    for (std::set<Index>& used : bytes) {
      const Scalar scalar = dice.pick({Scalar::bfloat16, Scalar::float32, Scalar::float64});
      const Index size = size_of(scalar);
      const Index start = 800 + size * dice.below(12);
      const ConstView view = ConstView(reinterpret_cast<char*>(memory.data()) + start, scalar,
                                       dice.below(5), dice.below(5))
                                 .strided(dice.below(15) - 7, dice.below(15) - 7);
      for (Index i = 0; i < view.size() * size; ++i) {
        const Index row = i / size / view.columns;
        const Index column = i / size % view.columns;
        used.insert(start + (row * view.row_stride + column * view.column_stride) * size +
                    i % size);
      }
      ASSERT_EQ(detail::overlaps_itself(view), std::ssize(used) < view.size() * size) << trial;
      views.push_back(view);
    }
    const bool shared =
        std::ranges::any_of(bytes[0], [&](Index i) { return bytes[1].contains(i); });
    ASSERT_EQ(detail::overlap(views[0], views[1]), shared) << trial;
    overlapping += shared ? 1 : 0;
  }
  EXPECT_GT(overlapping, 500);
}

TEST(Views, RefuseToLeaveTheirMatrix) {
  std::vector<float> values(12);
  const View view(values.data(), 3, 4);
  EXPECT_REJECTS(view.slice_rows(2, 2), "leaves an extent of 3");
  EXPECT_REJECTS(view.slice_columns(0, 3, 2), "leaves an extent of 4");
  EXPECT_REJECTS(view.broadcast(6, 4), "can't broadcast 3x4 to 6x4");
  EXPECT_REJECTS(view.transposed().reshaped(2, 6), "can't reshape");
  EXPECT_REJECTS(view.at<float>(3, 0), "(3, 0)");
  EXPECT_REJECTS(view.at<double>(0, 0), "float64");
  EXPECT_EQ(&view.slice_rows(2, 3, -1).at<float>(2, 1), &values[1]);
}

TEST(Devices, AreNamedStrictly) {
  EXPECT_EQ(Device::parse("cuda:3"), Device::cuda(3));
  EXPECT_EQ(Device::parse("auto").is_cuda(), Device::cuda_count() > 0);
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:1x", ""}) {
    EXPECT_REJECTS(Device::parse(name), "is not a device");
  }
  EXPECT_THAT([] { Stream(Device::cuda(99)); },
              testing::ThrowsMessage<Error>(HasSubstr("can't use cuda:99")));
}

TEST_P(Operands, ABufferTooLargeIsAnErrorThatGivesItsSize) {
  EXPECT_THAT([] { Buffer(device(), Scalar::float32, 1 << 24, 1 << 24); },
              testing::ThrowsMessage<Error>(HasSubstr("1073741824.0 MiB")));
  EXPECT_THAT(download(stream(), Buffer(device(), Scalar::int32, 1, 2).view()),
              testing::ElementsAre(0, 0));
}

TEST_P(Operands, AStreamWaitsForAnother) {
  Stream other(device());
  Buffer values(device(), Scalar::float32, 1'000, 1'000);
  Buffer least(device(), Scalar::float32, 1, 1);
  for (int i = 0; i < 50; ++i) ops::add(other, values.view(), values.view(), 1);
  stream().wait_for(other);
  ops::reduce_min(stream(), least.view(), values.view());
  EXPECT_EQ(download(stream(), least.view())[0], 50);
}

}  // namespace
}  // namespace matchstick::test
