#include <onnx.pb.h>

#include <climits>
#include <matchstick/matchstick.hpp>

#include "core/src/export/formats.hpp"

namespace matchstick::detail {
namespace {

using onnx::AttributeProto;
using onnx::TensorProto;

TensorProto::DataType onnx_type(ValueType type) {
  constexpr std::array types{TensorProto::FLOAT, TensorProto::DOUBLE, TensorProto::INT64,
                             TensorProto::BOOL, TensorProto::STRING};
  return types[static_cast<int>(type)];
}

void declare(onnx::ValueInfoProto& value, const std::string& name, ValueType type,
             std::size_t width) {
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

void add_floats(onnx::NodeProto& node, const std::string& name, const std::vector<double>& values) {
  add_attribute(node, name, AttributeProto::FLOATS)
      .mutable_floats()
      ->Add(values.begin(), values.end());
}

/// Makes a node that has its keys look up these values.
void make_label_encoder(onnx::NodeProto& node, const std::vector<double>& values, float otherwise) {
  node.set_domain("ai.onnx.ml");
  node.set_op_type("LabelEncoder");
  add_floats(node, "values_floats", values);
  add_attribute(node, "default_float", AttributeProto::FLOAT).set_f(otherwise);
}

/// Writes a trace as ONNX nodes. Every array is [rows, width], and a constant is [width], which
/// ONNX broadcasts.
class GraphWriter {
 public:
  explicit GraphWriter(onnx::GraphProto& graph) : graph_(graph) {}

  /// Leaves out the terms that an earlier result has needed.
  void write(const Expression& result, const std::string& result_name) {
    for (const Term* term : terms_in_order(result)) {
      std::string& name = names_[term];
      if (!name.empty()) continue;
      if (term->operation == Operation::input) {
        name = term->type == ValueType::text ? "categorical" : "numeric";
        continue;
      }
      name = term == result.term() ? result_name : fmt::format("v{}", names_.size());
      term->operation == Operation::constant ? add_constant(*term) : add_node(*term);
    }
  }

 private:
  void add_constant(const Term& term) {
    TensorProto& tensor = *(constants_[&term] = graph_.add_initializer());
    tensor.set_name(names_[&term]);
    tensor.set_data_type(onnx_type(term.type));
    tensor.add_dims(term.width);
    for (const double value : term.values) {
      if (term.type == ValueType::float32) tensor.add_float_data(static_cast<float>(value));
      if (term.type == ValueType::float64) tensor.add_double_data(value);
      if (term.type == ValueType::index) tensor.add_int64_data(static_cast<Index>(value));
    }
  }

  void add_node(const Term& term) {
    onnx::NodeProto& node = *graph_.add_node();
    for (const Expression& operand : term.operands) node.add_input(names_[operand.term()]);
    node.add_output(names_[&term]);
    switch (term.operation) {
      case Operation::cast:
        node.set_op_type("Cast");
        add_attribute(node, "to", AttributeProto::INT).set_i(onnx_type(term.type));
        break;
      case Operation::pick:
      case Operation::join:
        node.set_op_type(term.operation == Operation::pick ? "Gather" : "Concat");
        add_attribute(node, "axis", AttributeProto::INT).set_i(1);
        break;
      case Operation::gather:
        node.set_op_type("Gather");
        break;
      case Operation::dense: {
        node.set_op_type("Gemm");
        TensorProto& weights = *constants_[term.operands[1].term()];
        weights.set_dims(0, term.operands[0]->width);
        weights.add_dims(term.width);
        break;
      }
      case Operation::softmax:
        node.set_op_type("Softmax");
        break;
      case Operation::look_up:
        add_attribute(node, "keys_strings", AttributeProto::STRINGS)
            .mutable_strings()
            ->Add(term.keys.begin(), term.keys.end());
        make_label_encoder(node, term.values, -1);
        break;
      case Operation::look_up_number:
        add_floats(node, "keys_floats", term.number_keys);
        make_label_encoder(node, term.values, 0);
        break;
      default:
        node.set_op_type(std::string(term.formula.onnx));
    }
  }

  onnx::GraphProto& graph_;
  std::map<const Term*, std::string> names_;
  std::map<const Term*, TensorProto*> constants_;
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
  const auto describe = [&](const std::string& key, const Json& value) {
    onnx::StringStringEntryProto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value.dump());
  };
  int operator_set = Formula().onnx_version;
  for (const Term* term : terms_in_order(model.result))
    operator_set = std::max(operator_set, term->formula.onnx_version);
  file.set_ir_version(operator_set < 15 ? 7 : 8);
  file.set_producer_name("matchstick");
  file.set_producer_version(std::string(version()));
  use_operators("", operator_set);
  describe("numeric", names_of(model.numeric));
  describe("categorical", names_of(model.categorical));
  describe("outputs", model.output_names);
  if (model.threshold) describe("threshold", *model.threshold);
  for (const Input& input : model.categorical)
    describe("categories." + input.name, input.categories);

  onnx::GraphProto& graph = *file.mutable_graph();
  graph.set_name("model");
  declare(*graph.add_input(), "numeric", model.number_type, model.numeric.size());
  if (!model.categorical.empty()) {
    declare(*graph.add_input(), "categorical", ValueType::text, model.categorical.size());
  }
  const std::string output = model.task == Task::regression ? "values" : "probabilities";
  declare(*graph.add_output(), output, model.result->type, model.output_names.size());
  GraphWriter writer(graph);
  writer.write(model.result, output);
  if (model.labels) {
    declare(*graph.add_output(), "labels", ValueType::index, (*model.labels)->width);
    writer.write(*model.labels, "labels");
  }
  const auto has_domain = [](const onnx::NodeProto& node) { return node.has_domain(); };
  if (std::any_of(graph.node().begin(), graph.node().end(), has_domain))
    use_operators("ai.onnx.ml", 2);
  if (file.ByteSizeLong() > INT_MAX) reject("the model is larger than ONNX's limit of 2 GiB");
  return file.SerializeAsString();
}

}  // namespace matchstick::detail
