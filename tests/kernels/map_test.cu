#include <matchstick/kernels/map.cuh>

#include "tests/kernels/arena.hpp"

namespace matchstick::test {
namespace {

struct Blend {
  float weight;
  __host__ __device__ float operator()(float a, float b, float c) const {
    return weight * a + b * c;
  }
};

SUITE_ON_DEVICES(UserMap);

TEST_P(UserMap, AFunctorMatchesAPlainLoopOnRandomViews) {
  Dice dice(10);
  for (int trial = 0; trial < 150; ++trial) {
    const Index rows = dice.extent();
    const Index columns = dice.extent();
    const bool tidy = trial % 3 == 0;
    Arena out(stream(), dice, Scalar::float32, rows, columns, tidy);
    Arena a(stream(), dice, Scalar::float32, rows, columns, tidy);
    ops::map<float>(stream(), Blend{0.5F}, out.view, a.view, out.view, 3);
    for (Index i = 0; i < rows * columns; ++i) {
      double& result = out(i / columns, i % columns);
      result = 0.5 * a(i / columns, i % columns) + 3 * result;
    }
    ASSERT_TRUE(out.agrees(stream())) << "trial " << trial;
  }
}

void mark_larger(Stream& stream, View out, ConstView a, ConstView b) {
  const auto larger = [] __host__ __device__(double x, double y) { return x > y; };
  ops::map<std::int32_t, double>(stream, larger, out, a, b);
}

TEST_P(UserMap, ALambdaMayChangeTheType) {
  const Buffer a = upload(stream(), Scalar::float64, 2, 2, {1, 2, 3, 4});
  Buffer out(device(), Scalar::int32, 2, 2);
  mark_larger(stream(), out.view(), a.view(), a.view().transposed());
  EXPECT_THAT(download(stream(), out.view()), testing::ElementsAre(0, 0, 1, 0));
  EXPECT_REJECTS(mark_larger(stream(), out.view(), a.view(), a.view().slice_rows(0, 1)),
                 "map: input 2 is 1x2");
}

TEST_P(UserMap, TheExampleRuns) {
  const Outcome outcome = run(Folder(), "example_fused_map");
  EXPECT_THAT(outcome.out, testing::StartsWith("10 10 11 10 on ")) << outcome.error;
}

}  // namespace
}  // namespace matchstick::test
