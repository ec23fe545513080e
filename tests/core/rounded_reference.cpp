#include "tests/core/rounded_reference.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels.hpp>

#include "kernels/internal/activation.hpp"
#include "kernels/internal/layer_ops.hpp"
#include "layers/internal/losses.hpp"
#include "layers/internal/primitives/activation.hpp"
#include "layers/internal/primitives/add.hpp"
#include "layers/internal/primitives/dropout.hpp"
#include "layers/internal/primitives/linear.hpp"
#include "layers/internal/primitives/normalize.hpp"
#include "layers/internal/primitives/scale_shift.hpp"
#include "layers/internal/primitives/softmax.hpp"

namespace matchstick::test {

namespace primitive = detail::primitive;

RoundedReference::RoundedReference(const detail::Architecture& architecture,
                                   const detail::NamedTensors& start, Spec optimizer,
                                   std::uint64_t seed, detail::Precision precision)
    : architecture_(architecture),
      optimizer_(std::move(optimizer)),
      seed_(seed),
      fp16_(precision == detail::Precision::fp16) {
  for (const auto& [name, tensor] : start) {
    weights[name].assign(tensor.values.begin(), tensor.values.end());
    first_moments[name] = second_moments_[name] = std::vector<double>(tensor.values.size());
  }
}

RoundedReference::Matrix RoundedReference::matrix_of(ConstView view) {
  Matrix matrix{view.rows, view.columns};
  Stream host;
  ops::convert(host, matrix.view(), view);
  return matrix;
}

RoundedReference::Matrix RoundedReference::rounded(Matrix matrix) {
  Buffer narrow({}, fp16_ ? Scalar::float16 : Scalar::bfloat16, matrix.rows, matrix.columns);
  ops::convert(host_, narrow.view(), matrix.view());
  return matrix_of(narrow.view());
}

RoundedReference::Matrix RoundedReference::product(ConstView a, ConstView b) {
  Matrix result{a.rows, b.columns};
  ops::matmul(host_, result.view(), a, b);
  return result;
}

RoundedReference::Matrix RoundedReference::column_sums(Matrix matrix) {
  Matrix ones{1, matrix.rows, std::vector<double>(matrix.rows, 1)};
  return product(ones.view(), matrix.view());
}

RoundedReference::Matrix RoundedReference::parameter(std::size_t node, int which) {
  const ParameterShape& shape = architecture_.graph.nodes[node].parameters[which];
  const std::vector<double>& values = weights.at(shape.name);
  return {std::ssize(values) / shape.dimensions.back(), shape.dimensions.back(), values};
}

/// Returns false unless the node is an activation or a dropout.
bool RoundedReference::apply(std::size_t node, Matrix& values, Matrix& slopes) {
  if (const auto* dropout = architecture_.graph.nodes[node].as<primitive::Dropout>()) {
    const RandomKey key{seed_, detail::training_sequences + static_cast<std::uint32_t>(node),
                        &steps_};
    for (Matrix* each : {&values, &slopes})
      ops::dropout(host_, each->view(), each->view(), dropout->rate, key);
    return true;
  }
  const auto* activation = architecture_.graph.nodes[node].as<primitive::Activation>();
  if (activation == nullptr) return false;
  const double setting = activation->formula.setting;
  detail::with_activation(activation->formula, [&]<class Activation>() {
    for (std::size_t i = 0; i < values.values.size(); ++i) {
      slopes.values[i] *= detail::activation_derivative<Activation>(values.values[i], setting);
      values.values[i] = detail::activation_value<Activation>(values.values[i], setting);
    }
  });
  return true;
}

void RoundedReference::forward(std::size_t node) {
  const detail::Node& layer = architecture_.graph.nodes[node];
  Matrix out = values_[node];
  const auto each_row = [&](Matrix& vector) {
    return vector.view().broadcast(out.rows, out.columns);
  };
  // A run of element-wise nodes has one matrix of slopes, which moves to the end of the run.
  const bool continues = slopes_[node].rows > 0 && architecture_.graph.uses_of(node) == 1;
  Matrix slopes = continues
                      ? slopes_[node]
                      : Matrix{out.rows, out.columns, std::vector<double>(out.values.size(), 1)};
  if (apply(node, out, slopes)) {
    if (continues) slopes_[node] = {};
    slopes_[node + 1] = std::move(slopes);
  } else if (layer.as<primitive::Linear>() != nullptr) {
    out = product(rounded(out).view(), rounded(parameter(node, 0)).view().transposed());
    Matrix biases = parameter(node, 1);
    ops::add(host_, out.view(), out.view(), each_row(biases));
  } else if (layer.as<primitive::ScaleShift>() != nullptr) {
    Matrix scales = parameter(node, 0);
    Matrix shifts = parameter(node, 1);
    detail::multiply_add(host_, out.view(), out.view(), each_row(scales), each_row(shifts));
  } else if (const auto* normalize = layer.as<primitive::Normalize>()) {
    detail::normalize_rows(host_, out.view(), values_[node].view(), normalize->epsilon);
  } else if (layer.as<primitive::Add>() != nullptr) {
    ops::add(host_, out.view(), out.view(), values_[layer.inputs[0]].view());
  } else {
    ops::softmax(host_, out.view(), out.view());
  }
  values_[node + 1] = std::move(out);
}

void RoundedReference::backward(std::size_t node) {
  const detail::Node& layer = architecture_.graph.nodes[node];
  Matrix gradient = gradients_[node + 1];
  const auto pass_to = [&](detail::Value value) {
    ops::add(host_, gradients_[value].view(), gradients_[value].view(), gradient.view());
  };
  if (slopes_[node + 1].rows > 0) {
    ops::multiply(host_, gradient.view(), gradient.view(), rounded(slopes_[node + 1]).view());
  } else if (layer.as<primitive::Linear>() != nullptr) {
    Matrix above = rounded(gradient);
    gradient = product(above.view(), rounded(parameter(node, 0)).view());
    update(node, 0, product(above.view().transposed(), rounded(values_[node]).view()));
    update(node, 1, column_sums(above));
  } else if (layer.as<primitive::ScaleShift>() != nullptr) {
    Matrix terms = gradient;
    ops::multiply(host_, terms.view(), terms.view(), values_[node].view());
    Matrix scales = parameter(node, 0);
    update(node, 0, column_sums(rounded(terms)));
    update(node, 1, column_sums(rounded(gradient)));
    ops::multiply(host_, gradient.view(), gradient.view(),
                  scales.view().broadcast(gradient.rows, gradient.columns));
  } else if (const auto* normalize = layer.as<primitive::Normalize>()) {
    detail::normalize_rows_backward(host_, gradient.view(), values_[node].view(),
                                    gradients_[node + 1].view(), normalize->epsilon);
  } else if (layer.as<primitive::Add>() != nullptr) {
    pass_to(layer.inputs[0]);
  }
  pass_to(node);
}

double RoundedReference::step(const detail::EncodedRows& batch, double learning_rate) {
  const detail::Graph& graph = architecture_.graph;
  const std::size_t end = graph.nodes_before_loss;
  const Index rows = batch.inputs.rows;
  values_ = slopes_ = gradients_ = std::vector<Matrix>(end + 1);
  values_[0] = matrix_of(batch.inputs);
  for (std::size_t node = 0; node < end; ++node) forward(node);

  Matrix deltas{rows, graph.widths[end]};
  Matrix losses{rows, 1};
  Matrix targets = matrix_of(batch.targets);
  const bool classes = batch.targets.scalar == Scalar::int32;
  detail::compute_loss(host_, detail::formula_of(architecture_.loss),
                       {values_[end].view(), classes ? batch.targets : ConstView(targets.view()),
                        losses.view(), deltas.view(), batch.weights});
  // Nothing is rounded on the way back to the last dense layer.
  std::size_t last = end;
  for (; graph.nodes[last - 1].as<primitive::Linear>() == nullptr; --last) {
    if (graph.nodes[last - 1].as<primitive::Softmax>() != nullptr)
      ops::softmax_derivative(host_, deltas.view(), values_[last].view(), deltas.view());
    if (slopes_[last].rows > 0)
      ops::multiply(host_, deltas.view(), deltas.view(), slopes_[last].view());
  }
  if (fp16_) {
    const detail::LossScale scale(peak_);
    peak_ = scale.decayed();
    for (double& delta : deltas.values) {
      delta *= static_cast<double>(rows);
      peak_ = std::max(peak_, static_cast<float>(std::abs(delta)));
      delta *= scale.factor();
    }
    unscale_ = 1 / (scale.factor() * static_cast<double>(rows));
  }

  ++steps_;
  learning_rate_ = learning_rate;
  for (std::size_t value = 0; value < last; ++value)
    gradients_[value] = {rows, graph.widths[value]};
  gradients_[last] = std::move(deltas);
  while (last > 0) backward(--last);
  input_gradient = rounded(gradients_[0]).values;
  return column_sums(losses).values[0];
}

void RoundedReference::update(std::size_t node, int which, const Matrix& gradient) {
  const ParameterShape& shape = architecture_.graph.nodes[node].parameters[which];
  const std::string& name = shape.name;
  const bool decays = shape.dimensions.size() == 2 || optimizer_.flag("decay_biases");
  const double decay = decays ? optimizer_.number("weight_decay") : 0;
  const double limit = optimizer_.has("clip_value") ? optimizer_.number("clip_value") : INFINITY;
  const bool sgd = optimizer_.type == "sgd";
  const bool decoupled = optimizer_.type == "adamw";
  const bool nesterov = sgd && optimizer_.flag("nesterov");
  const double beta1 = optimizer_.number(sgd ? "momentum" : "beta1");
  const double beta2 = sgd ? 0 : optimizer_.number("beta2");
  const double epsilon = sgd ? 0 : optimizer_.number("epsilon");
  const double first_bias = 1 - std::pow(beta1, steps_);
  const double second_bias = 1 - std::pow(beta2, steps_);
  double* w = weights.at(name).data();
  double* m = first_moments.at(name).data();
  double* v = second_moments_.at(name).data();
  for (const double raw : gradient.values) {
    const double g = std::clamp(unscale_ * raw, -limit, limit) + (decoupled ? 0 : decay * *w);
    if (sgd) {
      *m = beta1 * *m + g;
      *w -= learning_rate_ * (nesterov ? g + beta1 * *m : *m);
    } else {
      *m = beta1 * *m + (1 - beta1) * g;
      *v = beta2 * *v + (1 - beta2) * g * g;
      if (decoupled) *w *= 1 - learning_rate_ * decay;
      *w -= learning_rate_ * *m / first_bias / (std::sqrt(*v / second_bias) + epsilon);
    }
    ++w, ++m, ++v;
  }
}

}  // namespace matchstick::test
