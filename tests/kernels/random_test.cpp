#include <numeric>

#include "kernels/internal/batches.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

SUITE_ON_DEVICES(Random);

std::vector<double> uniform(Stream& stream, const RandomKey& key, Index rows, Index columns) {
  Buffer values(stream.device(), Scalar::float32, rows, columns);
  ops::random_uniform(stream, values.view(), key, -1, 3);
  return download(stream, values.view());
}

std::vector<double> dropped(Stream& stream, const RandomKey& key) {
  Buffer values(stream.device(), Scalar::float32, 400, 251);
  ops::fill(stream, values.view(), 3);
  ops::dropout(stream, values.view(), values.view(), 0.25, key);
  return download(stream, values.view());
}

std::vector<double> permutation(Stream& stream, Index count, Index round) {
  Buffer order(stream.device(), Scalar::int32, count, 1);
  detail::random_permutation(stream, order.view(), {7}, round);
  return download(stream, order.view());
}

TEST_P(Random, IsPhilox) {
  // The published answer of Philox 4x32-10 for a zero counter and key.
  std::vector<double> expected;
  for (const std::uint32_t word : {0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}) {
    expected.push_back(static_cast<float>(-1 + 4 * (word >> 8) * 0x1p-24));
  }
  EXPECT_EQ(uniform(stream(), {}, 1, 4), expected);
}

TEST_P(Random, GivesTheNumbersOfOneCpuThread) {
  Stream cpu(Device::cpu(), Threads{1});
  const RandomKey key{0x123456789abcULL, 5};
  EXPECT_EQ(uniform(stream(), key, 301, 77), uniform(cpu, key, 301, 77));
  EXPECT_EQ(dropped(stream(), key), dropped(cpu, key));
  EXPECT_EQ(permutation(stream(), 50'001, 3), permutation(cpu, 50'001, 3));
}

TEST_P(Random, EachPartOfTheKeyMatters) {
  const Buffer step = upload(stream(), Scalar::int32, 1, 1, {1});
  const std::vector<double> base = uniform(stream(), {1, 1}, 2, 8);
  EXPECT_NE(uniform(stream(), {2, 1}, 2, 8), base);
  EXPECT_NE(uniform(stream(), {1, 2}, 2, 8), base);
  EXPECT_NE(uniform(stream(), {1, 1, static_cast<const std::uint32_t*>(step.view().data)}, 2, 8),
            base);
}

TEST_P(Random, DropoutKeepsTheMean) {
  const std::vector<double> values = dropped(stream(), {1});
  const auto zeros = std::ranges::count(values, 0);
  EXPECT_EQ(zeros + std::ranges::count(values, 4), values.size());
  EXPECT_NEAR(static_cast<double>(zeros) / static_cast<double>(values.size()), 0.25, 0.006);
}

TEST_P(Random, APermutationHasEachRowOnce) {
  for (const Index count : {1, 2, 3, 255, 256, 257, 4'097}) {
    std::vector<double> order = permutation(stream(), count, 1);
    std::ranges::sort(order);
    std::vector<double> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(order, expected);
  }
}

TEST(Permutations, AreEquallyLikely) {
  Stream stream(Device::cpu(), Threads{1});
  constexpr int rounds = 12'000;
  std::map<std::vector<double>, double> counts;
  for (int round = 0; round < rounds; ++round) ++counts[permutation(stream, 4, round)];
  ASSERT_EQ(counts.size(), 24);
  double chi_squared = 0;
  for (const auto& [order, count] : counts) chi_squared += (count - 500) * (count - 500) / 500;
  EXPECT_LT(chi_squared, 49.7);  // exceeded once in a thousand, with 23 degrees of freedom
}

}  // namespace
}  // namespace matchstick::test
