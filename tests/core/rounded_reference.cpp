#include "tests/core/rounded_reference.hpp"

#include <algorithm>
#include <cmath>
#include <matchstick/kernels.hpp>

#include "kernels/internal/activation.hpp"
#include "layers/internal/losses.hpp"

namespace matchstick::test {
namespace {

std::string name_of(std::size_t layer, const char* tensor) {
  return "layers." + std::to_string(layer) + "." + tensor;
}

}  // namespace

RoundedReference::RoundedReference(const detail::Architecture& architecture,
                                   const detail::NamedTensors& start, Spec optimizer,
                                   std::uint64_t seed)
    : architecture_(architecture), optimizer_(std::move(optimizer)), seed_(seed) {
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
  Buffer narrow({}, Scalar::bfloat16, matrix.rows, matrix.columns);
  Stream host;
  ops::convert(host, narrow.view(), matrix.view());
  return matrix_of(narrow.view());
}

RoundedReference::Matrix RoundedReference::product(ConstView a, ConstView b) {
  Matrix result{a.rows, b.columns};
  ops::matmul(host_, result.view(), a, b);
  return result;
}

RoundedReference::Matrix RoundedReference::rounded_weights(std::size_t layer) {
  return rounded({architecture_.graph.widths[layer + 1], architecture_.graph.widths[layer],
                  weights.at(name_of(layer, "weight"))});
}

void RoundedReference::apply(std::size_t layer, Matrix& values, Matrix& slopes) {
  const Spec& spec = architecture_.layers[layer];
  if (spec.type == "dropout") {
    const RandomKey key{seed_, detail::training_sequences + static_cast<std::uint32_t>(layer),
                        &steps_};
    for (Matrix* each : {&values, &slopes}) {
      ops::dropout(host_, each->view(), each->view(), spec.number("rate"), key);
    }
  }
  detail::for_each_formula<activation::All>([&]<class Activation>(int /*index*/) {
    const double setting = Activation::traits.setting.fallback;
    for (std::size_t i = 0; spec.type == Activation::name && i < values.values.size(); ++i) {
      slopes.values[i] *= detail::activation_derivative<Activation>(values.values[i], setting);
      values.values[i] = detail::activation_value<Activation>(values.values[i], setting);
    }
  });
}

double RoundedReference::step(const detail::EncodedRows& batch, double learning_rate) {
  struct Dense {
    std::size_t layer;
    Matrix inputs;
    Matrix slopes;  ///< of the element-wise layers before it
  };
  const auto ones_like = [](const Matrix& like) {
    return Matrix{like.rows, like.columns, std::vector<double>(like.values.size(), 1)};
  };
  std::vector<Dense> passed;
  Matrix values = matrix_of(batch.inputs);
  Matrix slopes = ones_like(values);
  const std::size_t end = architecture_.graph.nodes_before_loss;
  for (std::size_t layer = 0; layer < end; ++layer) {
    apply(layer, values, slopes);
    if (architecture_.layers[layer].type != "dense") continue;
    passed.push_back({layer, rounded(values), rounded(slopes)});
    values = product(passed.back().inputs.view(), rounded_weights(layer).view().transposed());
    const ConstView biases(weights.at(name_of(layer, "bias")).data(), 1, values.columns);
    ops::add(host_, values.view(), values.view(), biases.broadcast(values.rows, values.columns));
    slopes = ones_like(values);
  }

  const bool softmax = architecture_.layers[end - 1].type == "softmax";
  if (softmax) ops::softmax(host_, values.view(), values.view());
  Matrix deltas{values.rows, values.columns};
  Matrix losses{values.rows, 1};
  Matrix targets = matrix_of(batch.targets);
  const bool classes = batch.targets.scalar == Scalar::int32;
  detail::compute_loss(host_, detail::formula_of(architecture_.loss),
                       {values.view(), classes ? batch.targets : ConstView(targets.view()),
                        losses.view(), deltas.view(), batch.weights});
  if (softmax) ops::softmax_derivative(host_, deltas.view(), values.view(), deltas.view());

  ++steps_;
  for (auto dense = passed.rbegin(); dense != passed.rend(); ++dense) {
    ops::multiply(host_, deltas.view(), deltas.view(), slopes.view());
    deltas = rounded(deltas);
    Matrix below = rounded(product(deltas.view(), rounded_weights(dense->layer).view()));
    update(name_of(dense->layer, "weight"),
           product(deltas.view().transposed(), dense->inputs.view()), learning_rate);
    update(name_of(dense->layer, "bias"),
           product(ones_like(losses).view().transposed(), deltas.view()), learning_rate);
    deltas = std::move(below);
    slopes = dense->slopes;
  }
  return product(ones_like(losses).view().transposed(), losses.view()).values[0];
}

void RoundedReference::update(const std::string& name, const Matrix& gradient,
                              double learning_rate) {
  const bool decays = name.ends_with("weight") || optimizer_.flag("decay_biases");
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
    const double g = std::clamp(raw, -limit, limit) + (decoupled ? 0 : decay * *w);
    if (sgd) {
      *m = beta1 * *m + g;
      *w -= learning_rate * (nesterov ? g + beta1 * *m : *m);
    } else {
      *m = beta1 * *m + (1 - beta1) * g;
      *v = beta2 * *v + (1 - beta2) * g * g;
      if (decoupled) *w *= 1 - learning_rate * decay;
      *w -= learning_rate * *m / first_bias / (std::sqrt(*v / second_bias) + epsilon);
    }
    ++w, ++m, ++v;
  }
}

}  // namespace matchstick::test
