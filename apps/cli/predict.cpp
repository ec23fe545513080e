#include "apps/cli/commands.hpp"
#include "apps/cli/output.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"
#include "core/src/support/output_file.hpp"

namespace matchstick::cli {
namespace {

using detail::csv_field;
using detail::Predictions;
using detail::Table;

std::string header_of(const Table& kept, const detail::Preprocessor& preprocessor) {
  std::vector<std::string> names = kept.names();
  for (const detail::Column& target : preprocessor.targets) names.push_back(target.name);
  if (preprocessor.task != Task::regression) {
    for (const std::string& name : preprocessor.output_names()) names.push_back("p_" + name);
  }
  std::ranges::transform(names, names.begin(), csv_field);
  return fmt::format("{}\n", fmt::join(names, ","));
}

/// Each field has a comma after it.
void add_kept(std::string& text, const Table& kept, Index row) {
  for (Index column = 0; column < kept.columns(); ++column) {
    const double value = kept(row, column);
    text += (std::isnan(value) ? "" : csv_field(kept.fields[column].spelling(value))) + ",";
  }
}

void add_prediction(std::string& text, const Predictions& predictions, Index row) {
  const Task task = predictions.preprocessor().task;
  if (task == Task::classification) {
    text += csv_field(predictions.preprocessor().labels[predictions.chosen_class(row)]) + ",";
  }
  for (Index column = 0; task == Task::multilabel && column < predictions.columns(); ++column) {
    text += predictions.is_on(row, column) ? "1," : "0,";
  }
  for (Index column = 0; column < predictions.columns(); ++column) {
    // A target far from 0 has more good digits than a float: its offset is exact.
    const double value = predictions(row, column);
    text += task == Task::regression ? fmt::format("{:.15g},", value)
                                     : fmt::format("{},", static_cast<float>(value));
  }
  text.back() = '\n';
}

void check_output_is_no_input(const Arguments& arguments) {
  const std::filesystem::path model = arguments.model;
  const std::filesystem::path data = arguments.data == "-" ? "/dev/stdin" : arguments.data;
  for (const auto& input : {data, model, model / detail::model_file_name}) {
    if (std::error_code absent; std::filesystem::equivalent(arguments.output, input, absent)) {
      detail::reject("--output: {} is one of the inputs, and would be lost", arguments.output);
    }
  }
}

}  // namespace

int predict(const Arguments& arguments) {
  check_output_is_no_input(arguments);
  detail::Predictor predictor(detail::load_model(arguments.model), arguments.chosen_device());
  const detail::Preprocessor& preprocessor = predictor.model().preprocessor;
  detail::TableReader reader = open_for(*arguments.data_settings().train, preprocessor);
  if (const auto dialect = reader.dialect()) {
    tell(fmt::format("{}: {}\n", reader.source(), detail::describe(*dialect)));
  }
  reader.keep_empty_rows();
  std::vector<detail::Request> requests = input_requests(reader, preprocessor);
  const Index inputs = std::ssize(requests);
  const std::vector<detail::ColumnReference> keep(arguments.keep.begin(), arguments.keep.end());
  for (const Index position : positions_of(reader, keep, "--keep")) {
    requests.push_back({position, detail::Reading::verbatim});
  }

  std::optional<detail::OutputFile> file;
  if (!arguments.output.empty()) file.emplace(arguments.output);
  const Index widest = std::max(preprocessor.width(), std::ssize(predictor.output_names()));
  const Index block = std::clamp<Index>((Index{1} << 22) / widest, 1, 1 << 14);
  detail::InputWarnings warnings(preprocessor);
  Table table = reader.read(requests, block);
  std::string text = header_of(table.slice_columns(inputs, table.columns()), preprocessor);
  do {
    const Table features = table.slice_columns(0, inputs);
    const Table kept = table.slice_columns(inputs, table.columns());
    const std::vector<Index> rows = detail::all_rows(table.rows);
    const Predictions predictions = predictor.predict(features);
    warnings.add(features, rows);
    for (const Index row : rows) {
      add_kept(text, kept, row);
      add_prediction(text, predictions, row);
    }
    file ? file->write(text) : print(text);
    text.clear();
    table = reader.read(requests, block);
  } while (table.rows > 0);
  if (file) file->finish();
  tell_lines(warnings.notes());
  if (reader.empty_rows() > 0) {
    tell(fmt::format("warning: {}: {} of only separators, predicted with every value missing\n",
                     reader.source(), detail::counted(reader.empty_rows(), "row")));
  }
  return 0;
}

}  // namespace matchstick::cli
