#pragma once

// Arithmetic that is recorded and not done. A formula that is a template runs on `Array`s as it
// does on numbers, and leaves the steps that each format's writer spells out.

#include <matchstick/kernels/scalar.hpp>
#include <memory>
#include <string>
#include <vector>

namespace matchstick::detail {

enum class Type : std::uint8_t { float32, float64, index, flag, text };

/// An element-wise operation, as each format spells it.
struct Formula {
  std::string_view onnx;
  std::string_view cpp;  ///< with {0}, {1} and {2} for the operands
};

struct Step;

/// Some values for each row of a batch. An operand of width 1 stands for any width.
class Array {
 public:
  explicit Array(Step step);
  /// Constants are float64, and take on the type of an operand that is float32.
  explicit Array(std::vector<double> values, Type type = Type::float64);
  Array(double value) : Array(std::vector{value}) {}

  const Step* operator->() const { return step_.get(); }
  const Step* step() const { return step_.get(); }

 private:
  std::shared_ptr<const Step> step_;
};

enum class Operation : std::uint8_t {
  input,     ///< the caller's numbers, or else the caller's text
  constant,  ///< the same for every row
  formula,
  cast,
  pick,   ///< those of the first operand's columns that the second lists
  join,   ///< the operands side by side
  dense,  ///< x W + b, of the operands x, W and b, with W as [inputs, units]
  softmax,
  look_up,  ///< the value of the key that a text equals, or else -1
};

struct Step {
  Operation operation;
  Type type;
  Index width;
  std::vector<Array> operands;
  Formula formula;
  std::vector<double> values;  ///< a constant's, or one for each key
  std::vector<std::string> keys;
};

/// Each step that the result needs, once, and after its operands.
std::vector<const Step*> steps_to(const Array& result);

Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array operator-(const Array& a);
Array abs(const Array& a);
Array exp(const Array& a);
Array tanh(const Array& a);
Array relu(const Array& a);
Array hypot(const Array& a, const Array& b);
Array clamp(const Array& a, const Array& low, const Array& high);

Array is_nan(const Array& a);
Array equal(const Array& a, const Array& b);
Array either(const Array& a, const Array& b);
Array where(const Array& flag, const Array& a, const Array& b);

Array cast(const Array& a, Type type);
Array pick(const Array& a, const std::vector<Index>& columns);
Array join(const std::vector<Array>& parts);
Array dense(const Array& x, std::vector<double> weights, std::vector<double> bias);
Array softmax(const Array& a);
Array look_up(const Array& text, std::vector<std::string> keys, std::vector<double> values);

}  // namespace matchstick::detail
