#include "core/internal/frame_prediction.hpp"

#include <algorithm>
#include <functional>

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

/// Calls `take` with each row's predictions, which it makes a block at a time.
void predict_rows(const Model& model, const Table& table,
                  const std::function<void(const Predictions&, Index)>& take) {
  const Index block = ModelAccess::predictor(model).rows_in_a_block();
  for (Index first = 0; first < table.rows; first += block) {
    const Predictions predictions = ModelAccess::predictor(model).predict(
        table.slice_rows(first, std::min(first + block, table.rows)));
    for (Index row = 0; row < predictions.rows(); ++row) take(predictions, row);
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
  const bool is_multilabel = preprocessor.task == Task::multilabel;
  const auto names = is_multilabel ? std::vector<std::string>{"0", "1"} : preprocessor.labels;
  const CategoryIndex classes(names, preprocessor.rules);
  std::vector<Index> rows(names.size(), -1);
  std::vector<bool> is_seen(table.fields[0].texts.size());
  for (Index row = 0; row < table.rows; ++row) {
    const double code = table(row, 0);
    if (std::isnan(code) || is_seen[static_cast<std::size_t>(code)]) continue;
    is_seen[static_cast<std::size_t>(code)] = true;
    const std::string label = normalized(table.fields[0].spelling(code));
    const Index found =
        classes.find(is_multilabel ? fmt::to_string(target_number(label).value_or(-1)) : label);
    if (found >= 0 && (rows[found] < 0 || label == names[found])) rows[found] = row;
  }
  return rows;
}

std::vector<std::string> labels_in(std::shared_ptr<const Frame> labels) {
  const Table table = read_labels(std::move(labels));
  return levels_of(table, 0, all_rows(table.rows)).names;
}

FrameRows::FrameRows(Model model, std::shared_ptr<const Frame> frame) : model_(std::move(model)) {
  TableReader reader = open_for({.frame = std::move(frame)}, preprocessor_of(model_));
  table_ = std::make_shared<Table>(reader.read(input_requests(reader, preprocessor_of(model_))));
}

Index FrameRows::count() const { return table_->rows; }

std::vector<std::string> FrameRows::notes() const {
  InputWarnings warnings(preprocessor_of(model_));
  warnings.add(*table_, all_rows(count()));
  return warnings.notes();
}

std::vector<double> FrameRows::predict() const {
  std::vector<double> values;
  predict_rows(model_, *table_, [&](const Predictions& predictions, Index row) {
    for (Index i = 0; i < predictions.columns(); ++i) values.push_back(predictions(row, i));
  });
  return values;
}

std::vector<Index> FrameRows::choose() const {
  std::vector<Index> choices;
  const bool has_classes = model_.task() == Task::classification;
  predict_rows(model_, *table_, [&](const Predictions& predictions, Index row) {
    if (has_classes) return choices.push_back(predictions.chosen_class(row));
    for (Index i = 0; i < predictions.columns(); ++i)
      choices.push_back(predictions.is_on(row, i) ? 1 : 0);
  });
  return choices;
}

Intervals FrameRows::intervals(double level) const {
  return ModelAccess::predictor(model_).intervals(source_of(preprocessor_of(model_), *table_),
                                                  level);
}

Explanation FrameRows::explain() const {
  return ModelAccess::predictor(model_).explain(source_of(preprocessor_of(model_), *table_));
}

std::vector<double> FrameRows::importances() const {
  return ModelAccess::predictor(model_)
      .importances(source_of(preprocessor_of(model_), *table_))
      .values;
}

}  // namespace matchstick::detail
