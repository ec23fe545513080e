#pragma once

// The tracer for export. A formula that is a template runs on `Expression`s as it does on numbers,
// but it records its steps, which each format's writer then prints.

#include <matchstick/kernels/scalar.hpp>
#include <memory>
#include <string>
#include <vector>

#include "kernels/internal/features.hpp"

namespace matchstick::detail {

enum class ValueType : std::uint8_t { float32, float64, index, flag, text };

/// An element-wise operation, as each format spells it.
struct Formula {
  std::string_view onnx;
  std::string_view cpp;   ///< with {0}, {1} and {2} for the operands
  int onnx_version = 13;  ///< The first operator set that has it.
};

struct Term;

/// A traced array with `width` values for each row. An operand of width 1 is broadcast.
class Expression {
 public:
  explicit Expression(Term term);
  /// Constants are float64, and take on the type of an operand that is float32 or an index.
  explicit Expression(std::vector<double> values, ValueType type = ValueType::float64);
  Expression(double value) : Expression(std::vector{value}) {}

  const Term* operator->() const { return term_.get(); }
  const Term* term() const { return term_.get(); }

 private:
  std::shared_ptr<const Term> term_;
};

enum class Operation : std::uint8_t {
  input,     ///< the caller's numbers, or else the caller's text
  constant,  ///< the same for every row
  formula,
  cast,
  pick,    ///< those of the first operand's columns that the second lists
  gather,  ///< the values of a constant at the indices that the second operand gives
  join,    ///< the operands side by side
  dense,   ///< x W + b, of the operands x, W and b, with W as [inputs, units]
  softmax,
  look_up,         ///< the value of the key that a text equals, or else -1; the keys are sorted
  look_up_number,  ///< the same for a float32, but 0 for one that is no key
};

struct Term {
  Operation operation;
  ValueType type;
  Index width;
  std::vector<Expression> operands;
  Formula formula;
  std::vector<double> values;  ///< a constant's values, or the value of each key
  std::vector<std::string> keys;
  std::vector<double> number_keys;
};

/// Lists each term that the result needs once, after its operands.
std::vector<const Term*> terms_in_order(const Expression& result);

Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator-(const Expression& a);
Expression abs(const Expression& a);
Expression floor(const Expression& a);
Expression exp(const Expression& a);
Expression tanh(const Expression& a);
Expression sqrt(const Expression& a);
Expression sin(const Expression& a);
Expression cos(const Expression& a);
Expression erf(const Expression& a);
Expression log1p(const Expression& a);
/// These two take indices.
Expression operator^(const Expression& a, const Expression& b);
Expression operator&(const Expression& a, const Expression& b);
Expression positive_part(const Expression& a);
Expression hypot(const Expression& a, const Expression& b);
Expression clamp(const Expression& a, const Expression& low, const Expression& high);

Expression is_nan(const Expression& a);
Expression equal(const Expression& a, const Expression& b);
Expression where(const Expression& flag, const Expression& a, const Expression& b);

Expression cast(const Expression& a, ValueType type);
Expression pick(const Expression& a, const std::vector<Index>& columns);
/// Gives the values of a constant at these indices, which may differ from row to row.
Expression gather(const Expression& table, const Expression& indices);
Expression join(const std::vector<Expression>& parts);
Expression dense(const Expression& x, std::vector<double> weights, std::vector<double> bias);
Expression softmax(const Expression& a);
Expression look_up(const Expression& text, std::vector<std::string> keys,
                   std::vector<double> values);
Expression look_up(const Expression& number, const feature::Entries& entries);

}  // namespace matchstick::detail
