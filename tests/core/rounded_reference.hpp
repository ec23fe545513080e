#pragma once

#include "core/src/engine/engine.hpp"

namespace matchstick::test {

/// Tensors by name, in float64.
using Tensors = std::map<std::string, std::vector<double>>;

/// Trains in float64 on the CPU, rounding to bf16 just what the fused engine holds in bf16: the
/// operands of each product, and the slopes of the hidden layers.
class RoundedReference {
 public:
  RoundedReference(const detail::Architecture& architecture, const detail::NamedTensors& weights,
                   Spec optimizer, std::uint64_t seed);

  /// The batch is on the CPU. Gives the sum of its rows' losses.
  double step(const detail::EncodedRows& batch, double learning_rate);

  Tensors weights;
  Tensors first_moments;

 private:
  struct Matrix {
    Index rows = 0;
    Index columns = 0;
    std::vector<double> values = std::vector<double>(rows * columns);
    View view() { return {values.data(), rows, columns}; }
  };

  static Matrix matrix_of(ConstView view);
  static Matrix rounded(Matrix matrix);
  Matrix product(ConstView a, ConstView b);
  Matrix rounded_weights(std::size_t layer);
  void apply(std::size_t layer, Matrix& values, Matrix& slopes);
  void update(const std::string& name, const Matrix& gradient, double learning_rate);

  detail::Architecture architecture_;
  Spec optimizer_;
  std::uint64_t seed_;
  std::uint32_t steps_ = 0;
  Tensors second_moments_;
  Stream host_;
};

}  // namespace matchstick::test
