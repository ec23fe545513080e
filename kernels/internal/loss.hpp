#pragma once

#include <matchstick/kernels/activations.hpp>

namespace matchstick::detail {

struct LossFormula {
  enum class Kind : std::uint8_t {
    cross_entropy,         ///< takes logits: the softmax is part of it
    binary_cross_entropy,  ///< takes logits: the sigmoid is part of it
    mse,
    mae,
    huber,
    custom_error,
  };
  Kind kind = Kind::mse;
  double delta = 1;  ///< of huber
  ops::CustomError custom;
  double label_smoothing = 0;  ///< of the two cross-entropies
};

struct LossOperands {
  ConstView outputs;  ///< float32 or float64
  /// Of the outputs' shape and type, or an int32 column of classes. A class stands for a one-hot
  /// row, or for 0 or 1 where there is one output. One out of range makes the loss NaN.
  ConstView targets;
  View row_losses;    ///< a float64 column, to which each row's loss is added
  View gradient;      ///< of the mean loss over the rows; bfloat16 for float32 too; may be empty
  ConstView weights;  ///< a float32 column that scales each row's loss; may be empty
};

/// The loss and its gradient in one pass.
void compute_loss(Stream& stream, const LossFormula& formula, const LossOperands& operands);

}  // namespace matchstick::detail
