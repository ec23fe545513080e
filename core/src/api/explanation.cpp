// The files and text of `matchstick explain`.

#include <algorithm>

#include "core/src/api/model_inputs.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/table/records.hpp"

namespace matchstick::detail {
namespace {

/// Reads the whole file, since its number of rows decides how much work each of them gets.
void with_all_rows(const ModelAndData& input, const NoteCallback& note,
                   const std::function<void(Predictor&, const RowSource&)>& use) {
  check_output_file("/dev/stdout", {input.data, input.model});
  Predictor predictor(load_model(input.model), input.device);
  const Preprocessor& preprocessor = predictor.model().preprocessor;
  ModelInputs file(input, preprocessor, note);
  const Table table = file.read();
  if (table.rows == 0) reject("{}: has no rows to explain", table.source);
  use(predictor, source_of(preprocessor, table));
  file.inspect(table);
  file.tell_notes();
  if (!predictor.model().average_row.empty()) return;
  note("this model has no record of its average training row, so the base is that of " +
       table.source);
}

/// Returns the first of a row's outputs to explain, and the end of them.
std::pair<Index, Index> explained_outputs(const Explanation& explanation, Index row, Task task) {
  const Index outputs = std::ssize(explanation.base);
  if (task != Task::classification) return {0, outputs};
  const auto first = explanation.predictions.begin() + row * outputs;
  const Index chosen = outputs == 2 ? 1 : std::max_element(first, first + outputs) - first;
  return {chosen, chosen + 1};
}

/// The user's columns keep their names. One of ours whose name is taken gets underscores in front.
std::string shares_header(const std::vector<std::string>& inputs) {
  std::string text;
  for (std::string name : {"row", "output", "prediction", "base"}) {
    while (std::ranges::count(inputs, name) > 0) name.insert(0, "_");
    text += name + ",";
  }
  for (const std::string& name : inputs) text += csv_field(name) + ",";
  text.back() = '\n';
  return text;
}

struct ExplainedPrediction {
  Index row;
  const std::string& output;
  double prediction;
  double base;
  std::span<const double> shares;

  std::string csv() const {
    return fmt::format("{},{},{:.15g},{:.15g},{:.9g}\n", row, csv_field(output), prediction, base,
                       fmt::join(shares, ","));
  }

  std::string json(const std::vector<std::string>& inputs) const {
    Json::object_t named;
    named.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) named.emplace_back(inputs[i], shares[i]);
    return Json{{"row", row},
                {"output", output},
                {"prediction", prediction},
                {"base", base},
                {"shares", named}}
        .dump();
  }
};

}  // namespace

std::string ImportanceTable::json() const {
  Json::object_t named;
  named.reserve(columns.size());
  for (const auto& [name, importance] : columns) named.emplace_back(name, importance);
  return Json{{"rows", rows}, {"sampled_rows", sampled_rows}, {"unit", unit}, {"importance", named}}
             .dump(2) +
         "\n";
}

ImportanceTable importances_in_file(const ModelAndData& input, const NoteCallback& note) {
  ImportanceTable table;
  with_all_rows(input, note, [&](Predictor& predictor, const RowSource& rows) {
    const Importances importances = predictor.importances(rows);
    table = {{}, importance_unit(predictor.model().preprocessor), rows.count, importances.rows};
    for (const Index i : ranking_of(importances.values)) {
      table.columns.emplace_back(predictor.input_names()[i], importances.values[i]);
    }
  });
  return table;
}

void explain_file(const ModelAndData& input, bool as_json,
                  const std::function<void(std::string_view)>& print, const NoteCallback& note) {
  with_all_rows(input, note, [&](Predictor& predictor, const RowSource& rows) {
    const std::vector<std::string>& inputs = predictor.input_names();
    const Index outputs = std::ssize(predictor.output_names());
    std::string_view separator = "[\n";
    predictor.explain(rows, [&](Index first_row, const Explanation& block) {
      std::string text = first_row == 0 && !as_json ? shares_header(inputs) : "";
      for (Index row = 0; row < std::ssize(block.predictions) / outputs; ++row) {
        const auto [first, end] =
            explained_outputs(block, row, predictor.model().preprocessor.task);
        for (Index output = first; output < end; ++output) {
          const Index place = row * outputs + output;
          const ExplainedPrediction one{
              first_row + row, predictor.output_names()[output], block.predictions[place],
              block.base[output],
              std::span(block.shares).subspan(place * inputs.size(), inputs.size())};
          if (as_json) text += std::exchange(separator, ",\n");
          text += as_json ? one.json(inputs) : one.csv();
        }
      }
      print(text);
    });
    if (as_json) print("\n]\n");
  });
}

}  // namespace matchstick::detail
