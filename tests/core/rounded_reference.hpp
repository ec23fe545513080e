#pragma once

#include "core/src/engine/engine.hpp"

namespace matchstick::test {

/// Tensors by name, in float64.
using Tensors = std::map<std::string, std::vector<double>>;

/// Trains in float64 on the CPU, rounding to 16 bits just what the fused engine holds in 16 bits:
/// the operands of each product, the slopes of the hidden layers, and the terms of a layer norm's
/// gradient.
class RoundedReference {
 public:
  RoundedReference(const detail::Architecture& architecture, const detail::NamedTensors& weights,
                   Spec optimizer, std::uint64_t seed, detail::Precision precision);

  /// The batch is on the CPU. Gives the sum of its rows' losses.
  double step(const detail::EncodedRows& batch, double learning_rate);

  Tensors weights;
  Tensors first_moments;
  std::vector<double> input_gradient;  ///< That of the last step, scaled and rounded.

 private:
  struct Matrix {
    Index rows = 0;
    Index columns = 0;
    std::vector<double> values = std::vector<double>(rows * columns);
    View view() { return {values.data(), rows, columns}; }
  };

  static Matrix matrix_of(ConstView view);
  Matrix rounded(Matrix matrix);
  Matrix product(ConstView a, ConstView b);
  Matrix column_sums(Matrix matrix);
  Matrix parameter(std::size_t node, int which);
  void forward(std::size_t node);
  void backward(std::size_t node);
  bool apply(std::size_t node, Matrix& values, Matrix& slopes);
  void update(std::size_t node, int which, const Matrix& gradient);

  detail::Architecture architecture_;
  Spec optimizer_;
  std::uint64_t seed_;
  bool fp16_;
  float peak_ = 0;
  std::uint32_t steps_ = 0;
  Tensors second_moments_;
  Stream host_;

  // These are for the current step. The vectors have a matrix for each of the graph's values.
  double learning_rate_ = 0;
  double unscale_ = 1;
  std::vector<Matrix> values_;
  std::vector<Matrix> slopes_;  ///< They are those of the element-wise nodes that end in the value.
  std::vector<Matrix> gradients_;
};

}  // namespace matchstick::test
