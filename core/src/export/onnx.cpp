#include <onnx.pb.h>

#include <climits>
#include <matchstick/matchstick.hpp>

#include "core/src/export/formats.hpp"

namespace matchstick::detail {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

TensorProto::DataType onnx_type(Type type) {
  constexpr std::array types{TensorProto::FLOAT, TensorProto::DOUBLE, TensorProto::INT64,
                             TensorProto::BOOL, TensorProto::STRING};
  return types[static_cast<int>(type)];
}

void declare(onnx::ValueInfoProto& value, const std::string& name, Type type, std::size_t width) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx_type(type));
  tensor.mutable_shape()->add_dim()->set_dim_param("rows");
  tensor.mutable_shape()->add_dim()->set_dim_value(static_cast<Index>(width));
}

AttributeProto& add_attribute(onnx::NodeProto& node, const std::string& name,
                              AttributeProto::AttributeType type) {
  AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(type);
  return attribute;
}

/// Every array is [rows, width], and a constant is [width], which ONNX broadcasts.
class GraphWriter {
 public:
  explicit GraphWriter(onnx::GraphProto& graph) : graph_(graph) {}

  void write(const Array& result, const std::string& result_name) {
    for (const Step* step : steps_to(result)) {
      std::string& name = names_[step];
      if (step->operation == Operation::input) {
        name = step->type == Type::text ? "categorical" : "numeric";
        continue;
      }
      name = step == result.step() ? result_name : fmt::format("v{}", names_.size());
      step->operation == Operation::constant ? add_constant(*step) : add_node(*step);
    }
  }

 private:
  void add_constant(const Step& step) {
    TensorProto& tensor = *(constants_[&step] = graph_.add_initializer());
    tensor.set_name(names_[&step]);
    tensor.set_data_type(onnx_type(step.type));
    tensor.add_dims(step.width);
    for (const double value : step.values) {
      if (step.type == Type::float32) tensor.add_float_data(static_cast<float>(value));
      if (step.type == Type::float64) tensor.add_double_data(value);
      if (step.type == Type::index) tensor.add_int64_data(static_cast<Index>(value));
    }
  }

  void add_node(const Step& step) {
    onnx::NodeProto& node = *graph_.add_node();
    for (const Array& operand : step.operands) node.add_input(names_[operand.step()]);
    node.add_output(names_[&step]);
    switch (step.operation) {
      case Operation::cast:
        node.set_op_type("Cast");
        add_attribute(node, "to", AttributeProto::INT).set_i(onnx_type(step.type));
        break;
      case Operation::pick:
      case Operation::join:
        node.set_op_type(step.operation == Operation::pick ? "Gather" : "Concat");
        add_attribute(node, "axis", AttributeProto::INT).set_i(1);
        break;
      case Operation::dense: {
        node.set_op_type("Gemm");
        TensorProto& weights = *constants_[step.operands[1].step()];
        weights.set_dims(0, step.operands[0]->width);
        weights.add_dims(step.width);
        break;
      }
      case Operation::softmax:
        node.set_op_type("Softmax");
        break;
      case Operation::look_up:
        node.set_domain("ai.onnx.ml");
        node.set_op_type("LabelEncoder");
        add_attribute(node, "keys_strings", AttributeProto::STRINGS)
            .mutable_strings()
            ->Add(step.keys.begin(), step.keys.end());
        add_attribute(node, "values_floats", AttributeProto::FLOATS)
            .mutable_floats()
            ->Add(step.values.begin(), step.values.end());
        add_attribute(node, "default_float", AttributeProto::FLOAT).set_f(-1);
        break;
      default:
        node.set_op_type(std::string(step.formula.onnx));
    }
  }

  onnx::GraphProto& graph_;
  std::map<const Step*, std::string> names_;
  std::map<const Step*, TensorProto*> constants_;
};

}  // namespace

std::string onnx_bytes(const Trace& model) {
  onnx::ModelProto file;
  const auto use_operators = [&](const std::string& domain, Index version) {
    onnx::OperatorSetIdProto& operators = *file.add_opset_import();
    operators.set_domain(domain);
    operators.set_version(version);
  };
  // Users' text goes only here and into the keys of categories, and never into the graph's names.
  const auto describe = [&](const std::string& key, const std::vector<std::string>& names) {
    onnx::StringStringEntryProto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(names_text(names));
  };
  file.set_ir_version(7);
  file.set_producer_name("matchstick");
  file.set_producer_version(std::string(version()));
  use_operators("", 13);
  describe("numeric", names_of(model.numeric));
  describe("categorical", names_of(model.categorical));
  describe("outputs", model.output_names);
  for (const Input& input : model.categorical)
    describe("categories." + input.name, input.categories);

  onnx::GraphProto& graph = *file.mutable_graph();
  graph.set_name("model");
  declare(*graph.add_input(), "numeric", Type::float32, model.numeric.size());
  if (!model.categorical.empty()) {
    use_operators("ai.onnx.ml", 2);
    declare(*graph.add_input(), "categorical", Type::text, model.categorical.size());
  }
  const std::string output = model.task == Task::regression ? "values" : "probabilities";
  declare(*graph.add_output(), output, Type::float32, model.output_names.size());
  GraphWriter(graph).write(model.result, output);
  if (file.ByteSizeLong() > INT_MAX) reject("the model is larger than ONNX's limit of 2 GiB");
  return file.SerializeAsString();
}

}  // namespace matchstick::detail
