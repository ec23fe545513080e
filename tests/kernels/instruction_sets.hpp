#pragma once

#include <gtest/gtest.h>

#include <string>

#include "kernels/internal/vector_kernels.hpp"

namespace matchstick::test {

/// Runs once with the vector kernels of each instruction set that this processor has.
class OnInstructionSets : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override { detail::use_vector_kernels(kernels()); }
  void TearDown() override { detail::use_vector_kernels(before_); }
  static const detail::VectorKernels& kernels() {
    return *detail::supported_vector_kernels()[GetParam()];
  }

 private:
  const detail::VectorKernels& before_ = detail::vector_kernels();
};

/// The reference for a product in bf16. It rounds the operands, and sums in float64.
inline void multiply_rounded(const detail::BlockProduct<float>& product) {
  const auto rounded = [](const float* value) -> double { return float{BFloat16(*value)}; };
  for (Index row = 0; row < product.rows; ++row) {
    for (Index column = 0; column < product.columns; ++column) {
      float& result = *product.c.at(row, column);
      double sum = product.adds_to_c ? result : product.bias != nullptr ? product.bias[column] : 0;
      for (Index k = 0; k < product.depth; ++k) {
        sum += rounded(product.a.at(row, k)) * rounded(product.b.at(k, column));
      }
      result = static_cast<float>(sum);
    }
  }
  product.finish({0, 0, product.rows, product.columns});
}

#define SKIP_WITHOUT_BF16() \
  if (detail::bf16_kernels() == nullptr) GTEST_SKIP() << "this processor has no fast bf16"

#define SUITE_ON_INSTRUCTION_SETS(Suite)                                                  \
  using Suite = OnInstructionSets;                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                               \
      , Suite, testing::Range(std::size_t{0}, detail::supported_vector_kernels().size()), \
      [](const auto& test) {                                                              \
        return std::string(detail::supported_vector_kernels()[test.param]->name);         \
      })

}  // namespace matchstick::test
