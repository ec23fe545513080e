// The ONNX node tests, from Debian's libonnx-testdata, for each operator that the module has.

#include <onnx/onnx_pb.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <set>

#include "tests/kernels/operation_table.hpp"
#include "tests/support/support.hpp"

namespace matchstick::test {
namespace {

namespace fs = std::filesystem;
using Shape = std::vector<Index>;

constexpr std::string_view node_tests = "/usr/share/libonnx-testdata/data/node";

/// A case that doesn't apply, and why.
struct LeftOut : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Tensor {
  Shape shape;
  std::vector<double> values;
  std::optional<Scalar> scalar;  ///< absent for int64 and bool, which serve as axes and results

  Index size(std::size_t first, std::size_t end) const {
    return std::accumulate(shape.data() + first, shape.data() + end, Index{1}, std::multiplies());
  }
};

template <class Message>
Message read(const fs::path& file) {
  Message message;
  std::ifstream in(file, std::ios::binary);
  if (!message.ParseFromIstream(&in)) throw std::runtime_error("can't read " + file.string());
  return message;
}

template <class T>
std::vector<double> values_in(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  return {values.begin(), values.end()};
}

Tensor read_tensor(const fs::path& file) {
  const auto proto = read<onnx::TensorProto>(file);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const std::string& bytes = proto.raw_data();
  switch (proto.data_type()) {
    case onnx::TensorProto::FLOAT:
      return {shape, values_in<float>(bytes), Scalar::float32};
    case onnx::TensorProto::DOUBLE:
      return {shape, values_in<double>(bytes), Scalar::float64};
    case onnx::TensorProto::INT32:
      return {shape, values_in<std::int32_t>(bytes), Scalar::int32};
    case onnx::TensorProto::INT64:
      return {shape, values_in<std::int64_t>(bytes), {}};
    case onnx::TensorProto::BOOL:
      return {shape, values_in<std::uint8_t>(bytes), {}};
    default:
      throw LeftOut("a type that the operation doesn't take");
  }
}

/// Runs one node. Tensors of more than two dimensions go matrix by matrix.
class JsonNode {
 public:
  JsonNode(Stream& stream, const onnx::NodeProto& proto, const fs::path& folder)
      : expected(read_tensor(folder / "output_0.pb")), stream_(stream), proto_(proto) {
    for (int i = 0; fs::exists(folder / ("input_" + std::to_string(i) + ".pb")); ++i) {
      in_.push_back(read_tensor(folder / ("input_" + std::to_string(i) + ".pb")));
    }
  }

  /// Folds an operation over any number of inputs.
  View elementwise(const std::string& name) {
    const Operation& operation = operation_table().at(name);
    const Index columns = expected.shape.empty() ? 1 : expected.shape.back();
    const Index rows = std::ssize(expected.values) / columns;
    const auto operand = [&](std::size_t i) {
      const View view = matrix(i);
      if (view.scalar != in_[0].scalar ||
          (view.scalar == Scalar::int32 && !operation.takes_integers)) {
        throw LeftOut("a type that the operation doesn't take");
      }
      if (view.rows != rows && view.rows != 1) throw LeftOut("not expressible in two dimensions");
      return view.broadcast(rows, columns);
    };
    const View out = blank(rows, columns, operand(0).scalar);
    ops::copy(stream_, out, operand(0));
    if (operation.operands.size() == 1) operation.run(stream_, out, {out});
    for (std::size_t i = 1; i < in_.size() && name != "fill"; ++i) {
      operation.run(stream_, out, {out, operand(i)});
    }
    if (name == "round") {  // ONNX takes a tie to the even number, and we away from zero
      for (std::size_t i = 0; i < expected.values.size(); ++i) {
        const double x = in_[0].values[i];
        if (std::abs(x - std::trunc(x)) == 0.5) expected.values[i] = x + std::copysign(0.5, x);
      }
    }
    return out;
  }

  View along_axis(void (*call)(Stream&, View, ConstView)) {
    const bool softmax = proto_.op_type() == "Softmax";
    const bool argmax = proto_.op_type() == "ArgMax";
    if (attribute("select_last_index", 0) != 0) throw LeftOut("argmax gives the first of a tie");
    if (attribute("noop_with_empty_axes", 0) != 0) throw LeftOut("nothing is reduced");
    const Tensor& x = in_[0];
    const std::size_t rank = x.shape.size();
    const bool axes_given = in_.size() > 1 && !in_[1].values.empty();
    const double given = axes_given ? in_[1].values[0]
                                    : attribute("axes", attribute("axis", softmax  ? -1
                                                                          : argmax ? 0
                                                                                   : NAN));
    const bool all = std::isnan(given);
    const std::size_t axis = all ? 0 : (static_cast<Index>(given) + rank) % rank;
    const Index length = x.size(axis, all ? rank : axis + 1);
    const Index inner = x.size(all ? rank : axis + 1, rank);
    const Index outer = x.size(0, axis);
    const View in = matrix(0).reshaped(outer * length, inner);
    const Index kept = softmax ? length : 1;
    const View out = blank(outer * kept, inner, argmax ? Scalar::int32 : in.scalar);
    for (Index i = 0; i < outer; ++i) {
      call(stream_, out.slice_rows(i * kept, kept).transposed(),
           in.slice_rows(i * length, length).transposed());
    }
    return out;
  }

  View product() {
    const Index count = in_[0].size(0, in_[0].shape.size() - 2);
    const View out = blank(std::ssize(expected.values) / expected.shape.back(),
                           expected.shape.back(), Scalar::float32);
    if (in_.size() > 2) ops::copy(stream_, out, matrix(2).broadcast(out.rows, out.columns));
    for (Index i = 0; i < count; ++i) {
      const auto part = [&](View all, const char* turn) {
        const View one = all.slice_rows(i * all.rows / count, all.rows / count);
        return attribute(turn, 0) != 0 ? one.transposed() : one;
      };
      ops::matmul(stream_, part(out, ""), part(matrix(0), "transA"), part(matrix(1), "transB"),
                  attribute("alpha", 1), attribute("beta", 1));
    }
    return out;
  }

  View transpose() {
    const Shape& shape = in_[0].shape;
    Shape order{2, 1, 0};
    if (proto_.attribute_size() > 0) std::ranges::copy(proto_.attribute(0).ints(), order.begin());
    const Shape strides{shape[1] * shape[2], shape[2], 1};
    const Shape& turned = expected.shape;
    const View in = matrix(0).reshaped(1, in_[0].size(0, 3));
    const View out = blank(turned[0] * turned[1], turned[2], in.scalar);
    for (Index i = 0; i < turned[0]; ++i) {
      const View from(in.slice_columns(i * strides[order[0]], 1).data, in.scalar, turned[1],
                      turned[2], in.device);
      ops::copy(stream_, out.slice_rows(i * turned[1], turned[1]),
                from.strided(strides[order[1]], strides[order[2]]));
    }
    return out;
  }

  View cast() {
    const View in = matrix(0);
    const View out = blank(in.rows, in.columns, expected.scalar.value_or(Scalar::int32));
    ops::convert(stream_, out, in);
    return out;
  }

  Tensor expected;

 private:
  double attribute(const std::string& name, double fallback) const {
    for (const onnx::AttributeProto& each : proto_.attribute()) {
      if (each.name() != name) continue;
      return each.has_f() ? each.f() : static_cast<double>(each.has_i() ? each.i() : each.ints(0));
    }
    return fallback;
  }

  View matrix(std::size_t input) {
    const Tensor& tensor = in_[input];
    if (!tensor.scalar) throw LeftOut("a type that the operation doesn't take");
    const Index columns = tensor.shape.empty() ? 1 : tensor.shape.back();
    const Index rows = std::ssize(tensor.values) / columns;
    return buffers_.emplace_back(upload(stream_, *tensor.scalar, rows, columns, tensor.values))
        .view();
  }

  View blank(Index rows, Index columns, Scalar scalar) {
    return buffers_.emplace_back(stream_.device(), scalar, rows, columns).view();
  }

  Stream& stream_;
  const onnx::NodeProto& proto_;
  std::vector<Tensor> in_;
  std::vector<Buffer> buffers_;
};

std::map<std::string, std::function<View(JsonNode&)>> runners() {
  std::map<std::string, std::function<View(JsonNode&)>> all{{"MatMul", &JsonNode::product},
                                                            {"Gemm", &JsonNode::product},
                                                            {"Transpose", &JsonNode::transpose},
                                                            {"Cast", &JsonNode::cast}};
  for (const auto& [type, call] : {std::pair{"Softmax", &ops::softmax},
                                   {"ArgMax", ops::argmax},
                                   {"ReduceSum", ops::sum},
                                   {"ReduceMean", ops::mean},
                                   {"ReduceMin", ops::reduce_min},
                                   {"ReduceMax", ops::reduce_max}}) {
    all[type] = std::bind(&JsonNode::along_axis, std::placeholders::_1, call);
  }
  std::map<std::string, std::string> names{{"Sub", "subtract"},
                                           {"Mul", "multiply"},
                                           {"Div", "divide"},
                                           {"Greater", "binarize"},
                                           {"Expand", "fill"}};
  for (const auto& [name, operation] : operation_table()) {
    names.emplace(static_cast<char>(std::toupper(name[0])) + name.substr(1), name);
  }
  for (const auto& [type, name] : names) {
    all[type] = std::bind(&JsonNode::elementwise, std::placeholders::_1, name);
  }
  return all;
}

SUITE_ON_DEVICES(Onnx);

TEST_P(Onnx, NodeTestsAgree) {
  const auto known = runners();
  int passed = 0;
  std::map<std::string, std::set<std::string>> left_out;
  for (const fs::directory_entry& folder : fs::directory_iterator(node_tests)) {
    const auto model = read<onnx::ModelProto>(folder.path() / "model.onnx");
    if (model.graph().node_size() != 1) continue;
    const onnx::NodeProto& proto = model.graph().node(0);
    const auto runner = known.find(proto.op_type());
    if (runner == known.end()) continue;
    try {
      JsonNode node(stream(), proto, folder.path() / "test_data_set_0");
      const std::vector<double> result = download(stream(), runner->second(node));
      EXPECT_TRUE(close(result, node.expected.values, 1e-5, 2e-6)) << folder.path();
      ++passed;
    } catch (const LeftOut& reason) {
      left_out[reason.what()].insert(folder.path().filename().string().substr(5));
    }
  }
  std::cout << passed << " cases ran\n";
  for (const auto& [reason, cases] : left_out) {
    std::cout << cases.size() << " left out, " << reason << ": " << testing::PrintToString(cases)
              << '\n';
  }
  EXPECT_GE(passed, 140);
}

}  // namespace
}  // namespace matchstick::test
