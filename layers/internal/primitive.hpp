#pragma once

// A primitive is one operation of a network's graph: rows in, and rows out. Each has a file in
// primitives/, which says how it runs, how its gradients flow and how it is exported.

#include <matchstick/kernels/detail/formula_traits.hpp>
#include <matchstick/layers/layer.hpp>

#include "layers/internal/expression.hpp"

namespace matchstick::detail {

/// A parameter's values on the host, without padding.
struct Tensor {
  std::vector<Index> dimensions;
  std::vector<float> values;

  /// Gives the values as a constant for export.
  Expression traced() const {
    return Expression({values.begin(), values.end()}, ValueType::float32);
  }
  bool operator==(const Tensor&) const = default;
};

/// What a primitive needs to run on one batch.
struct PrimitivePass {
  Stream& stream;
  std::span<const ConstView> inputs;
  View output;
  std::span<const ConstView> parameters;
  bool training;
  RandomKey random;

  /// Repeats a parameter that is a vector for each row of the batch.
  Operand for_each_row(std::size_t parameter) const {
    return parameters[parameter].broadcast(output.rows, parameters[parameter].columns);
  }
};

/// What a network knows about how a primitive will run.
struct Tuning {
  /// Each matrix is followed by zeros up to a multiple of this many columns, because tensor cores
  /// are slow on other sizes. A primitive that `is_product` has such rows after its weights too.
  Index padding = 1;
  bool tf32 = false;
  Device device;
  bool with_gradients = false;
  bool applies_relu = false;  ///< Whether a product also applies the ReLU that follows it.
  Index max_rows = 1;
};

/// Its methods only enqueue work on the pass's stream, as those of `Layer` do.
class Primitive {
 public:
  virtual ~Primitive() = default;

  /// Gives the primitive that one network should run in place of this one, if it needs its own.
  virtual std::shared_ptr<const Primitive> tuned(const Tuning& /*tuning*/) const { return nullptr; }
  virtual bool supports(Device /*device*/, Scalar /*scalar*/) const { return true; }
  /// Whether it is a matrix product, whose parameters are padded for tensor cores, and which can
  /// give float32 from 16-bit inputs.
  virtual bool is_product() const { return false; }
  /// Whether 16 bits would blur its inputs too much. It then gives 16-bit outputs from float32
  /// inputs.
  virtual bool needs_precise_inputs() const { return false; }
  /// Whether its outputs in training are random.
  virtual bool is_random() const { return false; }

  virtual void forward(const PrimitivePass& pass) const = 0;
  /// Writes the loss's gradient at the input with this index.
  virtual void backward(const PrimitivePass& pass, std::size_t input, ConstView output_gradient,
                        View input_gradient) const = 0;

  virtual std::vector<ParameterShape> parameters() const { return {}; }
  /// Gives the parameters their first values. They start as zeros.
  virtual void initialize(Stream& /*stream*/, std::span<const View> /*parameters*/,
                          const RandomKey& /*random*/) const {}
  /// Whether training may change its parameters.
  virtual bool is_trained() const { return true; }
  /// Gives parameters that come from the range of each of its inputs, if it has any.
  virtual std::vector<Tensor> parameters_for(std::span<const Interval> /*ranges*/) const {
    return {};
  }
  /// Writes each parameter's gradient, summed over the rows.
  virtual void parameter_gradients(const PrimitivePass& /*pass*/, ConstView /*output_gradient*/,
                                   std::span<const View> /*gradients*/) const {}

  /// Records the prediction's arithmetic, for export.
  virtual Expression trace(std::span<const Expression> inputs,
                           std::span<const Tensor> parameters) const = 0;
};

}  // namespace matchstick::detail
