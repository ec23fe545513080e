#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/data/csv.hpp"
#include "core/src/data/sources.hpp"
#include "core/src/files.hpp"
#include "core/src/model/predictor.hpp"

namespace matchstick::cli {
namespace {

using detail::Predictions;

std::vector<std::string> header_of(const detail::Predictor& predictor) {
  const detail::Preprocessor& preprocessor = predictor.model().preprocessor;
  std::vector<std::string> fields;
  fields.reserve(preprocessor.targets.size());
  for (const detail::Column& target : preprocessor.targets) {
    fields.push_back(detail::csv_field(target.name));
  }
  if (preprocessor.task == Task::regression) return fields;
  for (const std::string& name : predictor.output_names()) {
    fields.push_back(detail::csv_field("p_" + name));
  }
  return fields;
}

std::vector<std::string> fields_of(const Predictions& predictions, Index row,
                                   const std::vector<std::string>& labels) {
  const Task task = predictions.preprocessor().task;
  std::vector<std::string> fields;
  if (task == Task::classification) {
    fields.push_back(detail::csv_field(labels[predictions.chosen_class(row)]));
  }
  for (Index column = 0; task == Task::multilabel && column < predictions.columns(); ++column) {
    fields.emplace_back(predictions.is_on(row, column) ? "1" : "0");
  }
  for (Index column = 0; column < predictions.columns(); ++column) {
    // A target far from 0 has more good digits than a float: its offset is exact.
    const double value = predictions(row, column);
    fields.push_back(task == Task::regression ? fmt::format("{:.15g}", value)
                                              : fmt::to_string(static_cast<float>(value)));
  }
  return fields;
}

}  // namespace

int predict(const Arguments& arguments) {
  const std::filesystem::path model = arguments.model;
  for (const auto& input :
       {std::filesystem::path(arguments.data), model, model / detail::model_file_name}) {
    if (std::error_code absent; std::filesystem::equivalent(arguments.output, input, absent)) {
      detail::reject("--output: {} is one of the inputs, and would be lost", arguments.output);
    }
  }
  detail::Predictor predictor(detail::load_model(arguments.model), arguments.chosen_device());
  const Predictions predictions =
      predictor.predict(read_inputs(arguments.source(), predictor.model().preprocessor));

  std::string text = fmt::format("{}\n", fmt::join(header_of(predictor), ","));
  for (Index row = 0; row < predictions.rows(); ++row) {
    text +=
        fmt::format("{}\n", fmt::join(fields_of(predictions, row, predictor.output_names()), ","));
  }
  if (arguments.output.empty()) {
    print(text);
  } else {
    detail::write_file(arguments.output, text);
  }
  return 0;
}

}  // namespace matchstick::cli
