#include "core/internal/frame_prediction.hpp"

#include <algorithm>

#include "core/src/model/predictor.hpp"
#include "core/src/preprocess/input_warnings.hpp"
#include "core/src/preprocess/matching.hpp"

namespace matchstick::detail {
namespace {

const Preprocessor& preprocessor_of(const Model& model) {
  return ModelAccess::predictor(model).model().preprocessor;
}

/// Reads the first column as text, in which no mark stands for a gap.
Table read_labels(std::shared_ptr<const Frame> labels) {
  return FrameReader(std::move(labels), {.missing = std::vector<std::string>()}, {})
      .read(std::vector<Request>{{0, Reading::text}});
}

void add_answers(const Predictions& predictions, Question question, Answers& answers) {
  const bool has_classes = predictions.preprocessor().task == Task::classification;
  answers.columns = question == Question::choices && has_classes ? 1 : predictions.columns();
  for (Index row = 0; row < predictions.rows(); ++row) {
    for (Index i = 0; i < answers.columns; ++i) {
      answers.values.push_back(question == Question::values ? predictions(row, i)
                               : has_classes ? static_cast<double>(predictions.chosen_class(row))
                                             : predictions.is_on(row, i));
    }
  }
}

}  // namespace

std::string bytes_of(const Model& model) {
  return model_bytes(ModelAccess::predictor(model).model());
}

Model model_from_bytes(const std::string& bytes, Device device) {
  return ModelAccess::make(parse_model(bytes), device);
}

TrainingLayout layout_of(const Model& model) {
  const Preprocessor& preprocessor = preprocessor_of(model);
  TrainingLayout layout{preprocessor.has_header, preprocessor.table_columns};
  std::ranges::transform(preprocessor.inputs, std::back_inserter(layout.input_positions),
                         &Input::position);
  return layout;
}

std::vector<Index> rows_with_classes(const Model& model, std::shared_ptr<const Frame> labels) {
  const Preprocessor& preprocessor = preprocessor_of(model);
  const Table table = read_labels(std::move(labels));
  const CategoryIndex classes(preprocessor.labels, preprocessor.rules);
  std::vector<Index> rows(preprocessor.labels.size(), -1);
  std::vector<bool> is_seen(table.fields[0].texts.size());
  for (Index row = 0; row < table.rows; ++row) {
    const double code = table(row, 0);
    if (std::isnan(code) || is_seen[static_cast<std::size_t>(code)]) continue;
    is_seen[static_cast<std::size_t>(code)] = true;
    const std::string label = normalized(table.fields[0].spelling(code));
    const Index found = classes.find(label);
    if (found >= 0 && (rows[found] < 0 || label == preprocessor.labels[found])) rows[found] = row;
  }
  return rows;
}

std::vector<std::string> labels_in(std::shared_ptr<const Frame> labels) {
  const Table table = read_labels(std::move(labels));
  return levels_of(table, 0, all_rows(table.rows)).names;
}

Answers ask(const Model& model, std::shared_ptr<const Frame> frame, Question question) {
  Predictor& predictor = ModelAccess::predictor(model);
  const Preprocessor& preprocessor = predictor.model().preprocessor;
  TableReader reader = open_for({.frame = std::move(frame)}, preprocessor);
  const std::vector<Request> requests = input_requests(reader, preprocessor);
  const Index block_rows = std::clamp<Index>((Index{1} << 22) / preprocessor.width(), 1, 1 << 14);
  InputWarnings warnings(preprocessor);
  Answers answers;
  Table table = reader.read(requests, block_rows);
  do {  // A frame with no rows still gets its number of columns.
    add_answers(predictor.predict(table), question, answers);
    warnings.add(table, all_rows(table.rows));
    table = reader.read(requests, block_rows);
  } while (table.rows > 0);
  answers.notes = warnings.notes();
  return answers;
}

}  // namespace matchstick::detail
