#include "core/src/export/array.hpp"

#include <algorithm>
#include <set>

namespace matchstick::detail {
namespace {

Array apply(Formula formula, std::vector<Array> operands, bool gives_flag = false) {
  Step step{Operation::formula, Type::float64, 1, std::move(operands), formula};
  for (const Array& operand : step.operands) {
    step.width = std::max(step.width, operand->width);
    if (operand->type == Type::float32) step.type = Type::float32;
  }
  for (Array& operand : step.operands) {
    if (operand->operation == Operation::constant) operand = Array(operand->values, step.type);
  }
  if (gives_flag) step.type = Type::flag;
  return Array(std::move(step));
}

void add_steps(const Step* step, std::set<const Step*>& seen, std::vector<const Step*>& steps) {
  if (!seen.insert(step).second) return;
  for (const Array& operand : step->operands) add_steps(operand.step(), seen, steps);
  steps.push_back(step);
}

}  // namespace

Array::Array(Step step) : step_(std::make_shared<const Step>(std::move(step))) {}

Array::Array(std::vector<double> values, Type type)
    : Array(Step{.operation = Operation::constant,
                 .type = type,
                 .width = std::ssize(values),
                 .values = std::move(values)}) {}

std::vector<const Step*> steps_to(const Array& result) {
  std::set<const Step*> seen;
  std::vector<const Step*> steps;
  add_steps(result.step(), seen, steps);
  return steps;
}

Array operator+(const Array& a, const Array& b) { return apply({"Add", "{0} + {1}"}, {a, b}); }
Array operator-(const Array& a, const Array& b) { return apply({"Sub", "{0} - {1}"}, {a, b}); }
Array operator*(const Array& a, const Array& b) { return apply({"Mul", "{0} * {1}"}, {a, b}); }
Array operator/(const Array& a, const Array& b) { return apply({"Div", "{0} / {1}"}, {a, b}); }
Array operator-(const Array& a) { return apply({"Neg", "-{0}"}, {a}); }
Array abs(const Array& a) { return apply({"Abs", "std::abs({0})"}, {a}); }
Array exp(const Array& a) { return apply({"Exp", "std::exp({0})"}, {a}); }
Array tanh(const Array& a) { return apply({"Tanh", "std::tanh({0})"}, {a}); }
Array relu(const Array& a) { return apply({"Relu", "{0} > 0 ? {0} : 0"}, {a}); }

Array hypot(const Array& a, const Array& b) {
  return apply({"Sqrt", "std::sqrt({0})"}, {a * a + b * b});
}

Array clamp(const Array& a, const Array& low, const Array& high) {
  const Array raised = apply({"Max", "{0} < {1} ? {1} : {0}"}, {a, low});
  return apply({"Min", "{0} > {1} ? {1} : {0}"}, {raised, high});
}

Array is_nan(const Array& a) { return apply({"IsNaN", "std::isnan({0})"}, {a}, true); }
Array equal(const Array& a, const Array& b) { return apply({"Equal", "{0} == {1}"}, {a, b}, true); }
Array either(const Array& a, const Array& b) { return apply({"Or", "{0} || {1}"}, {a, b}, true); }

Array where(const Array& flag, const Array& a, const Array& b) {
  return apply({"Where", "{0} ? {1} : {2}"}, {flag, a, b});
}

Array cast(const Array& a, Type type) {
  return a->type == type ? a : Array(Step{Operation::cast, type, a->width, {a}});
}

Array pick(const Array& a, const std::vector<Index>& columns) {
  bool whole = std::ssize(columns) == a->width;
  for (Index i = 0; whole && i < a->width; ++i) whole = columns[i] == i;
  if (whole) return a;
  const Array list(std::vector<double>(columns.begin(), columns.end()), Type::index);
  return Array(Step{Operation::pick, a->type, list->width, {a, list}});
}

Array join(const std::vector<Array>& parts) {
  if (parts.size() == 1) return parts[0];
  Index width = 0;
  for (const Array& part : parts) width += part->width;
  return Array(Step{Operation::join, parts[0]->type, width, parts});
}

Array dense(const Array& x, std::vector<double> weights, std::vector<double> bias) {
  const Array b(std::move(bias), x->type);
  return Array(
      Step{Operation::dense, x->type, b->width, {x, Array(std::move(weights), x->type), b}});
}

Array softmax(const Array& a) { return Array(Step{Operation::softmax, a->type, a->width, {a}}); }

Array look_up(const Array& text, std::vector<std::string> keys, std::vector<double> values) {
  return Array(
      Step{Operation::look_up, Type::float32, 1, {text}, {}, std::move(values), std::move(keys)});
}

}  // namespace matchstick::detail
