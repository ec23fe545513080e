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

#define SUITE_ON_INSTRUCTION_SETS(Suite)                                                  \
  using Suite = OnInstructionSets;                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                               \
      , Suite, testing::Range(std::size_t{0}, detail::supported_vector_kernels().size()), \
      [](const auto& test) {                                                              \
        return std::string(detail::supported_vector_kernels()[test.param]->name);         \
      })

}  // namespace matchstick::test
