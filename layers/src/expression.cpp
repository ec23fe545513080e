#include "layers/internal/expression.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>
#include <span>

namespace matchstick::detail {
namespace {

Expression apply(Formula formula, std::vector<Expression> operands, bool gives_flag = false) {
  Term term{Operation::formula, ValueType::float64, 1, std::move(operands), formula};
  for (const Expression& operand : term.operands) {
    term.width = std::max(term.width, operand->width);
    if (operand->type == ValueType::float32 || operand->type == ValueType::index)
      term.type = operand->type;
  }
  for (Expression& operand : term.operands) {
    if (operand->operation == Operation::constant) operand = Expression(operand->values, term.type);
  }
  if (gives_flag) term.type = ValueType::flag;
  return Expression(std::move(term));
}

void add_terms(const Term* term, std::set<const Term*>& seen, std::vector<const Term*>& terms) {
  if (!seen.insert(term).second) return;
  for (const Expression& operand : term->operands) add_terms(operand.term(), seen, terms);
  terms.push_back(term);
}

}  // namespace

Expression::Expression(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

Expression::Expression(std::vector<double> values, ValueType type)
    : Expression(Term{.operation = Operation::constant,
                      .type = type,
                      .width = std::ssize(values),
                      .values = std::move(values)}) {}

std::vector<const Term*> terms_in_order(const Expression& result) {
  std::set<const Term*> seen;
  std::vector<const Term*> terms;
  add_terms(result.term(), seen, terms);
  return terms;
}

Expression operator+(const Expression& a, const Expression& b) {
  return apply({"Add", "{0} + {1}"}, {a, b});
}
Expression operator-(const Expression& a, const Expression& b) {
  return apply({"Sub", "{0} - {1}"}, {a, b});
}
Expression operator*(const Expression& a, const Expression& b) {
  return apply({"Mul", "{0} * {1}"}, {a, b});
}
Expression operator/(const Expression& a, const Expression& b) {
  return apply({"Div", "{0} / {1}"}, {a, b});
}
Expression operator-(const Expression& a) { return apply({"Neg", "-{0}"}, {a}); }
Expression abs(const Expression& a) { return apply({"Abs", "std::abs({0})"}, {a}); }
Expression floor(const Expression& a) { return apply({"Floor", "std::floor({0})"}, {a}); }
Expression exp(const Expression& a) { return apply({"Exp", "std::exp({0})"}, {a}); }
Expression tanh(const Expression& a) { return apply({"Tanh", "std::tanh({0})"}, {a}); }
Expression sqrt(const Expression& a) { return apply({"Sqrt", "std::sqrt({0})"}, {a}); }
Expression sin(const Expression& a) { return apply({"Sin", "std::sin({0})"}, {a}); }
Expression cos(const Expression& a) { return apply({"Cos", "std::cos({0})"}, {a}); }
Expression erf(const Expression& a) { return apply({"Erf", "std::erf({0})"}, {a}); }

Expression log1p(const Expression& a) {
  // ONNX has no log1p. Taking off what the addition rounded keeps a small result's digits.
  const Expression sum = 1 + a;
  return apply({"Log", "std::log({0})"}, {sum}) - (sum - 1 - a) / sum;
}

Expression operator^(const Expression& a, const Expression& b) {
  return apply({"BitwiseXor", "{0} ^ {1}", 18}, {a, b});
}
Expression operator&(const Expression& a, const Expression& b) {
  return apply({"BitwiseAnd", "{0} & {1}", 18}, {a, b});
}

Expression positive_part(const Expression& a) { return apply({"Relu", "{0} > 0 ? {0} : 0"}, {a}); }

Expression hypot(const Expression& a, const Expression& b) {
  // Dividing by the larger operand keeps the squares from overflowing.
  const Expression size = clamp(abs(a), clamp(abs(b), FLT_MIN, INFINITY), INFINITY);
  const Expression x = a / size;
  const Expression y = b / size;
  return size * sqrt(x * x + y * y);
}

Expression clamp(const Expression& a, const Expression& low, const Expression& high) {
  const Expression raised = apply({"Max", "{0} < {1} ? {1} : {0}"}, {a, low});
  return apply({"Min", "{0} > {1} ? {1} : {0}"}, {raised, high});
}

Expression is_nan(const Expression& a) { return apply({"IsNaN", "std::isnan({0})"}, {a}, true); }
Expression equal(const Expression& a, const Expression& b) {
  return apply({"Equal", "{0} == {1}"}, {a, b}, true);
}

Expression where(const Expression& flag, const Expression& a, const Expression& b) {
  return apply({"Where", "{0} ? {1} : {2}"}, {flag, a, b});
}

Expression cast(const Expression& a, ValueType type) {
  return a->type == type ? a : Expression(Term{Operation::cast, type, a->width, {a}});
}

Expression pick(const Expression& a, const std::vector<Index>& columns) {
  bool whole = std::ssize(columns) == a->width;
  for (Index i = 0; whole && i < a->width; ++i) whole = columns[i] == i;
  if (whole) return a;
  const Expression list(std::vector<double>(columns.begin(), columns.end()), ValueType::index);
  return Expression(Term{Operation::pick, a->type, list->width, {a, list}});
}

Expression gather(const Expression& table, const Expression& indices) {
  return Expression(Term{Operation::gather, table->type, indices->width, {table, indices}});
}

Expression join(const std::vector<Expression>& parts) {
  if (parts.size() == 1) return parts[0];
  Index width = 0;
  for (const Expression& part : parts) width += part->width;
  return Expression(Term{Operation::join, parts[0]->type, width, parts});
}

Expression dense(const Expression& x, std::vector<double> weights, std::vector<double> bias) {
  const Expression b(std::move(bias), x->type);
  return Expression(
      Term{Operation::dense, x->type, b->width, {x, Expression(std::move(weights), x->type), b}});
}

Expression softmax(const Expression& a) {
  return Expression(Term{Operation::softmax, a->type, a->width, {a}});
}

Expression look_up(const Expression& text, std::vector<std::string> keys,
                   std::vector<double> values) {
  return Expression(Term{
      Operation::look_up, ValueType::float32, 1, {text}, {}, std::move(values), std::move(keys)});
}

Expression look_up(const Expression& number, const feature::Entries& entries) {
  Term term{Operation::look_up_number, ValueType::float32, 1, {cast(number, ValueType::float32)}};
  for (const auto& [key, value] : std::span(entries.first, entries.count)) {
    term.number_keys.push_back(key);
    term.values.push_back(value);
  }
  return cast(Expression(std::move(term)), ValueType::float64);
}

}  // namespace matchstick::detail
