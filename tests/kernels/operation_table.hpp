#pragma once

#include <functional>
#include <map>
#include <matchstick/kernels.hpp>
#include <string>
#include <vector>

namespace matchstick::test {

/// One element-wise operation. A row drives the property tests, the original kernels' values and
/// the ONNX cases.
struct Operation {
  std::string operands;  ///< a letter for each input, as its formula names it
  bool takes_integers;
  std::function<void(Stream&, View out, const std::vector<Operand>& in)> run;
  /// From the output's old value and the inputs, written apart from the library's formulas.
  std::function<double(double y, const std::vector<double>& in)> reference;
};

const std::map<std::string, Operation>& operation_table();

}  // namespace matchstick::test
