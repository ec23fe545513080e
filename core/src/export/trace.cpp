#include "core/src/export/trace.hpp"

#include "core/src/export/columns.hpp"
#include "core/src/model/predictions.hpp"
#include "core/src/preprocess/rounding.hpp"

namespace matchstick::detail {
namespace {

/// A constant that holds one field of each item.
template <class Item, class Field>
Expression each(const std::vector<Item>& items, const Field& field) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const Item& item : items) values.push_back(std::invoke(field, item));
  return Expression(std::move(values));
}

Expression mean_output(const ModelData& model, const Expression& inputs) {
  std::optional<Expression> sum;
  for (const NamedTensors& weights : model.members) {
    const Expression x = model.architecture.graph.trace(inputs, weights);
    sum = sum ? *sum + x : x;
  }
  return model.members.size() > 1 ? *sum / static_cast<double>(model.members.size()) : *sum;
}

Expression decoded(const Preprocessor& preprocessor, const Expression& outputs) {
  std::vector<Decoding> all(preprocessor.output_names().size());
  std::vector<Index> sources;
  for (Decoding& decoding : all) {
    decoding = decoding_of(preprocessor, outputs->width, std::ssize(sources));
    sources.push_back(decoding.output);
  }
  return feature::decode(cast(pick(outputs, sources), ValueType::float64),
                         each(all, &Decoding::offset), each(all, &Decoding::divisor),
                         each(all, &Decoding::low), each(all, &Decoding::high));
}

/// Gives NaN for a row with a value that isn't finite, and otherwise 0. `predict` refuses such a
/// row, but in an exported model a ReLU or a clamp could make it look sound.
Expression nan_unless_finite(const Expression& a) {
  return dense(a * 0, std::vector<double>(a->width, 1), {0});
}

Expression labels_of(const Expression& probabilities, Task task, double threshold) {
  const Expression p = cast(task == Task::classification ? pick(probabilities, {1}) : probabilities,
                            ValueType::float64);
  const Expression is_on(Term{Operation::formula,
                              ValueType::flag,
                              p->width,
                              {p, Expression(threshold)},
                              {"Greater", "{0} > {1}"}});
  return cast(where(is_nan(p), -1, cast(is_on, ValueType::float64)), ValueType::index);
}

}  // namespace

Trace trace(const ModelData& model, NumberTypes types) {
  const Preprocessor& preprocessor = model.preprocessor;
  const auto type_for = [&](const auto& columns, const auto& needs_float64) {
    return types == NumberTypes::float64 || std::ranges::any_of(columns, needs_float64)
               ? ValueType::float64
               : ValueType::float32;
  };
  // An encoding of coordinates magnifies their last digits.
  const bool has_encoding =
      std::ranges::any_of(model.architecture.graph.nodes,
                          [](const Node& node) { return node.primitive->needs_precise_inputs(); });
  const ValueType number_type =
      has_encoding ? ValueType::float64 : type_for(preprocessor.inputs, input_needs_float64);
  const Expression inputs = trace_columns(preprocessor, number_type);
  const Expression outputs = mean_output(model, inputs);
  const Expression result = decoded(preprocessor, outputs) +
                            cast(nan_unless_finite(join({inputs, outputs})), ValueType::float64);
  Trace traced{.output_names = preprocessor.output_names(),
               .task = preprocessor.task,
               .number_type = number_type,
               .result = cast(result, type_for(preprocessor.targets, target_needs_float64)),
               .threshold = model.threshold()};
  if (preprocessor.threshold)
    traced.labels = labels_of(traced.result, traced.task, *preprocessor.threshold);
  for (const Input& input : preprocessor.inputs) {
    (input.kind == Kind::text ? traced.categorical : traced.numeric).push_back(input);
  }
  return traced;
}

}  // namespace matchstick::detail
