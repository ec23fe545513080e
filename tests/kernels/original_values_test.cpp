// operations.json holds what the kernels of cumath, unmtx-gpu, Caffe and ViennaCL give.

#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/kernels/operation_table.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

using nlohmann::json;

std::vector<double> numbers_in(const json& value) {
  if (value.is_number()) return {value.get<double>()};
  if (value.is_string()) return {std::stod(value.get<std::string>())};
  std::vector<double> all;
  for (const json& item : value) std::ranges::copy(numbers_in(item), std::back_inserter(all));
  return all;
}

/// The operands of one case, and its result.
class Case {
 public:
  Case(Stream& stream, const json& inputs, Scalar scalar, bool scalars_on_device)
      : stream_(stream), inputs_(inputs), scalar_(scalar), scalars_on_device_(scalars_on_device) {}

  View run(const std::string& name, const std::string& formula) {
    if (std::regex_search(formula, matrix_word_)) return run_on_matrices(name, formula);
    const View y = matrix("y");
    const auto scale = [&](const char* key, bool divide, bool negate) {
      return ops::Scale{operand(key), divide, negate};
    };
    if (formula == "a / -s") {
      ops::scaled_sum(stream_, y, operand("a"), scale("s", true, true));
    } else if (formula == "a * s + b / t") {
      ops::scaled_sum(stream_, y, operand("a"), scale("s", false, false), operand("b"),
                      scale("t", true, false));
    } else if (formula == "y + (a / s + b * -t)") {
      ops::add_scaled_sum(stream_, y, operand("a"), scale("s", true, false), operand("b"),
                          scale("t", false, true));
    } else {
      const Operation& operation = operation_table().at(name);
      operation.run(stream_, y, operands_of(operation, formula));
    }
    return y;
  }

 private:
  View matrix(const std::string& key) {
    const json& values = inputs_.at(key);
    const std::vector<double> all = numbers_in(values);
    const Index rows = values.is_array() && values[0].is_array() ? std::ssize(values) : 1;
    return buffers_.emplace_back(upload(stream_, scalar_, rows, std::ssize(all) / rows, all))
        .view();
  }

  View blank(Index rows, Index columns, Scalar scalar = Scalar::float32) {
    return buffers_.emplace_back(stream_.device(), scalar, rows, columns).view();
  }

  Operand operand(const std::string& key) {
    if (key == "2") return 2;
    if (inputs_.at(key).is_number() && !scalars_on_device_) return inputs_.at(key).get<double>();
    return matrix(key);
  }

  /// An operation of one or two operands takes them as the formula has them, so either may be s.
  std::vector<Operand> operands_of(const Operation& operation, const std::string& formula) {
    std::string letters = operation.operands;
    if (letters == "a" || letters == "ab") {
      const std::regex letter(R"(\b[abs2]\b)");
      auto match = std::sregex_iterator(formula.begin(), formula.end(), letter);
      for (char& each : letters) each = (match++)->str()[0];
    }
    std::vector<Operand> operands;
    for (const char each : letters) operands.push_back(operand({each}));
    return operands;
  }

  View run_on_matrices(const std::string& name, const std::string& formula) {
    std::vector<View> in;
    for (auto match = std::sregex_iterator(formula.begin(), formula.end(), matrix_word_);
         match != std::sregex_iterator(); ++match) {
      const View view = matrix((*match)[1]);
      in.push_back((*match)[2].matched ? view.transposed() : view);
    }
    const View a = in[0];
    View out = a;
    if (name == "transpose") {
      ops::copy(stream_, out = blank(a.rows, a.columns), a);
    } else if (name == "matmul") {
      ops::matmul(stream_, out = blank(a.rows, in[1].columns), a, in[1]);
    } else if (name == "softmax") {
      out = blank(a.rows, a.columns);
      ops::softmax(stream_, out.transposed(), a.transposed());
    } else if (name == "repeat") {
      ops::copy(stream_, out = blank(3, 4),
                (formula[0] == 'u' ? a.transposed() : a).broadcast(3, 4));
    } else if (name == "matvec") {
      ops::matvec(stream_, out = blank(1, a.rows), a, in[1]);
    } else if (name == "rank1_update") {
      ops::rank1_update(stream_, a, in[1], in[2], {operand("s"), true, true});
    } else if (name == "fill") {
      ops::fill(stream_, a.diagonal(), operand("s"));
    } else if (name == "convert") {
      ops::convert(stream_, out = blank(3, 4, Scalar::int32), a);
    } else {
      ADD_FAILURE() << "no way to run " << name;
    }
    return out;
  }

  std::regex matrix_word_{R"(\b([MKuv])\b(\^T)?)"};
  Stream& stream_;
  const json& inputs_;
  Scalar scalar_;
  bool scalars_on_device_;
  std::vector<Buffer> buffers_;
};

SUITE_ON_DEVICES(OriginalKernels);

TEST_P(OriginalKernels, AllCasesAgree) {
  const json file = json::parse(std::ifstream("tests/kernels/operations.json"));
  ASSERT_EQ(file["cases"].size(), 94);
  for (const json& each : file["cases"]) {
    const std::string type = each["type"];
    for (const bool scalars_on_device : {false, true}) {
      Case operands(stream(), file["inputs"][type],
                    type == "int32" ? Scalar::int32 : Scalar::float32, scalars_on_device);
      const View result = operands.run(each["op"], each["computes"]);
      const bool exact = result.scalar == Scalar::int32;
      EXPECT_TRUE(close(download(stream(), result), numbers_in(each["expect"]), exact ? 0 : 2e-6,
                        exact ? 0 : 5e-7))
          << each["op"] << " of " << type << ": " << each["computes"];
    }
  }
}

}  // namespace
}  // namespace matchstick::test
