#include "tests/kernels/operation_table.hpp"

#include <cmath>

namespace matchstick::test {
namespace {

using In = const std::vector<Operand>&;
using Values = const std::vector<double>&;
constexpr ops::CustomError custom{0.5, 2, 3};

template <class Call>
Operation unary(Call call, double (*reference)(double), bool integers = false) {
  return {"a", integers, [call](Stream& stream, View out, In in) { call(stream, out, in[0]); },
          [reference](double, Values in) { return reference(in[0]); }};
}

template <class Call>
Operation binary(Call call, double (*reference)(double, double), bool integers = false) {
  return {"ab", integers,
          [call](Stream& stream, View out, In in) { call(stream, out, in[0], in[1]); },
          [reference](double, Values in) { return reference(in[0], in[1]); }};
}

double logistic(double x) { return (1 + std::tanh(x / 2)) / 2; }

#define UNARY(name, formula, ...) \
  {#name, unary(ops::name, [](double a) -> double { return formula; } __VA_OPT__(, ) __VA_ARGS__)}
#define BINARY(name, formula, ...) \
  {#name, binary(ops::name,        \
                 [](double a, double b) -> double { return formula; } __VA_OPT__(, ) __VA_ARGS__)}
#define CMATH(name) UNARY(name, std::name(a))

std::map<std::string, Operation> simple_operations() {
  constexpr bool integers = true;
  // clang-format off
  return {
      UNARY(fill, a, integers), UNARY(square, a * a, integers), UNARY(abs, std::abs(a), integers),
      BINARY(add, a + b, integers), BINARY(subtract, a - b, integers),
      BINARY(multiply, a * b, integers), BINARY(divide, a / b, integers),
      BINARY(binarize, a > b, integers),
      CMATH(sqrt), CMATH(exp), CMATH(log), CMATH(log2), CMATH(log10), CMATH(sin), CMATH(cos),
      CMATH(tan), CMATH(asin), CMATH(acos), CMATH(atan), CMATH(sinh), CMATH(cosh), CMATH(tanh),
      CMATH(asinh), CMATH(acosh), CMATH(atanh), CMATH(ceil), CMATH(floor), CMATH(trunc),
      CMATH(round), CMATH(signbit),
      UNARY(sign, (a > 0) - (a < 0)), UNARY(signum, std::signbit(a) ? -1 : 1),
      BINARY(pow, std::pow(a, b)), BINARY(atan2, std::atan2(a, b)),
      BINARY(min, std::fmin(a, b)), BINARY(max, std::fmax(a, b)),
      UNARY(softsign_sigmoid, 0.5 - 0.5 * a / (1 + std::abs(a))),
      UNARY(softsign_sigmoid_derivative, -0.5 * std::pow(1 + std::abs(a), -2)),
      UNARY(softsign, a / (1 + std::abs(a))),
      UNARY(softsign_derivative, std::pow(1 + std::abs(a), -2)),
      UNARY(tanh_derivative, std::pow(std::cosh(a), -2)),
      UNARY(sigmoid, logistic(a)), UNARY(sigmoid_derivative, logistic(a) * logistic(-a)),
      UNARY(relu, std::fmax(a, 0)), UNARY(relu_derivative, a > 0),
      UNARY(swish, a * logistic(a)), UNARY(swish_derivative, logistic(a) * (1 + a * logistic(-a)))};
  // clang-format on
}

std::map<std::string, Operation> compound_operations() {
  return {
      {"affine",
       {"st", true, [](Stream& s, View y, In in) { ops::affine(s, y, in[0], in[1]); },
        [](double y, Values in) { return in[0] * y + in[1]; }}},
      {"shift_scale",
       {"ast", true, [](Stream& s, View y, In in) { ops::shift_scale(s, y, in[0], in[1], in[2]); },
        [](double, Values in) { return in[1] * (in[0] + in[2]); }}},
      {"multiply_affine",
       {"ast", true,
        [](Stream& s, View y, In in) { ops::multiply_affine(s, y, in[0], in[1], in[2]); },
        [](double y, Values in) { return y * (in[1] * in[0] + in[2]); }}},
      {"add_product",
       {"ab", true, [](Stream& s, View y, In in) { ops::add_product(s, y, in[0], in[1]); },
        [](double y, Values in) { return y + in[0] * in[1]; }}},
      {"add_product_affine",
       {"abst", true,
        [](Stream& s, View y, In in) { ops::add_product_affine(s, y, in[0], in[1], in[2], in[3]); },
        [](double y, Values in) { return y + in[0] * (in[2] * in[1] + in[3]); }}},
      {"scaled_quotient",
       {"as", true,
        [](Stream& s, View y, In in) { ops::scaled_sum(s, y, in[0], {in[1], true, true}); },
        [](double, Values in) { return in[0] / -in[1]; }}},
      {"scaled_sum",
       {"asbt", true,
        [](Stream& s, View y, In in) {
          ops::scaled_sum(s, y, in[0], {in[1]}, in[2], {in[3], false, true});
        },
        [](double, Values in) { return in[0] * in[1] - in[2] * in[3]; }}},
      {"add_scaled_sum",
       {"asbt", true,
        [](Stream& s, View y, In in) {
          ops::add_scaled_sum(s, y, in[0], {in[1], false, true}, in[2], {in[3]});
        },
        [](double y, Values in) { return y - in[0] * in[1] + in[2] * in[3]; }}},
      {"custom_error",
       {"ab", false,
        [](Stream& s, View y, In in) { ops::custom_error(s, y, in[0], in[1], custom); },
        [](double, Values in) {
          const double v = in[0];
          return in[1] > 0.5 ? (1 - v) * (v < 0.5 ? 2 : 1) : v * v * (v > 0.5 ? 3 : 1);
        }}},
      {"custom_error_derivative",
       {"ab", false,
        [](Stream& s, View y, In in) { ops::custom_error_derivative(s, y, in[0], in[1], custom); },
        [](double, Values in) {
          const double v = in[0];
          return in[1] > 0.5 ? (v < 0.5 ? -2.0 : -1.0) : 2 * v * (v > 0.5 ? 3 : 1);
        }}}};
}

}  // namespace

const std::map<std::string, Operation>& operation_table() {
  static const std::map<std::string, Operation> table = [] {
    auto all = simple_operations();
    all.merge(compound_operations());
    return all;
  }();
  return table;
}

}  // namespace matchstick::test
