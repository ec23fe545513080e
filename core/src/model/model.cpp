#include "core/src/config/settings.hpp"
#include "core/src/model/output_checks.hpp"
#include "core/src/model/predictor.hpp"
#include "core/src/support/output_file.hpp"
#include "kernels/internal/errors.hpp"
#include "layers/internal/options.hpp"

namespace matchstick {
namespace {

using detail::Predictions;
using detail::Predictor;
using detail::RawRows;
using detail::reject;
using detail::whole_rows;

void write_values(Predictor& predictor, const RawRows& rows, View out) {
  if (out.rows != rows.count || out.columns != std::ssize(predictor.output_names())) {
    reject("predict: out is {}x{}, but must be {}x{}", out.rows, out.columns, rows.count,
           predictor.output_names().size());
  }
  predictor.predict(rows, [&out](Index first, const Predictions& predictions) {
    predictions.write(out.slice_rows(first, predictions.rows()));
  });
}

std::vector<float> values_of(Predictor& predictor, const RawRows& rows) {
  const Index width = std::ssize(predictor.output_names());
  std::vector<float> values(rows.count * width);
  write_values(predictor, rows, {values.data(), rows.count, width});
  return values;
}

std::vector<Index> classes_of(Predictor& predictor, const RawRows& rows) {
  if (const Task task = predictor.model().preprocessor.task; task != Task::classification) {
    reject("classify: this model's task is {}; use predict", detail::name_of(task));
  }
  std::vector<Index> classes(rows.count);
  predictor.predict(rows, [&classes](Index first, const Predictions& predictions) {
    for (Index row = 0; row < predictions.rows(); ++row) {
      classes[first + row] = predictions.chosen_class(row);
    }
  });
  return classes;
}

}  // namespace

Model Model::load(const std::filesystem::path& path, Device device) {
  return Model(std::make_shared<Predictor>(detail::load_model(path), device));
}

void Model::save(const std::filesystem::path& file) const {
  detail::check_not_a_checkpoint(file);
  detail::write_file(file, model_bytes(predictor_->model()));
}

Task Model::task() const { return predictor_->model().preprocessor.task; }

const std::vector<std::string>& Model::input_names() const { return predictor_->input_names(); }

const std::vector<std::string>& Model::output_names() const { return predictor_->output_names(); }

const std::vector<std::string>& Model::categories(std::string_view input) const {
  const auto found = std::ranges::find(input_names(), input);
  if (found == input_names().end()) {
    detail::reject_unknown("categories", input, "an input of the model", input_names());
  }
  return predictor_->model().preprocessor.inputs[found - input_names().begin()].categories;
}

std::vector<float> Model::predict(std::span<const float> rows) const {
  const Index width = std::ssize(input_names());
  return predict(ConstView(rows.data(), whole_rows(rows.size(), width), width));
}

std::vector<float> Model::predict(ConstView rows) const { return values_of(*predictor_, rows); }

std::vector<float> Model::predict(std::span<const std::string> columns,
                                  std::span<const Cell> rows) const {
  return values_of(*predictor_, {columns, rows});
}

std::vector<float> Model::predict(const std::vector<std::pair<std::string, Cell>>& row) const {
  std::vector<std::string> columns;
  std::vector<Cell> cells;
  for (const auto& [column, cell] : row) {
    columns.push_back(column);
    cells.push_back(cell);
  }
  return predict(columns, cells);
}

void Model::predict(ConstView rows, View out, CUstream_st* stream) const {
  if (rows.device.is_cuda()) return predictor_->predict_on_device(rows, out, stream);
  write_values(*predictor_, rows, out);
}

std::vector<float> Model::input_gradients(ConstView rows) const {
  return predictor_->input_gradients(rows);
}

void Model::predict(std::span<const std::string> columns, std::span<const Cell> rows,
                    View out) const {
  write_values(*predictor_, {columns, rows}, out);
}

std::vector<Index> Model::classify(ConstView rows) const { return classes_of(*predictor_, rows); }

std::vector<Index> Model::classify(std::span<const std::string> columns,
                                   std::span<const Cell> rows) const {
  return classes_of(*predictor_, {columns, rows});
}

std::optional<double> Model::threshold() const { return predictor_->model().threshold(); }

Intervals Model::intervals(ConstView rows, double level) const {
  return predictor_->intervals(predictor_->source_of(rows), level);
}

Intervals Model::intervals(std::span<const std::string> columns, std::span<const Cell> rows,
                           double level) const {
  return predictor_->intervals(predictor_->source_of({columns, rows}), level);
}

Explanation Model::explain(ConstView rows) const {
  return predictor_->explain(predictor_->source_of(rows));
}

Explanation Model::explain(std::span<const std::string> columns, std::span<const Cell> rows) const {
  return predictor_->explain(predictor_->source_of({columns, rows}));
}

std::vector<double> Model::importances(ConstView rows) const {
  return predictor_->importances(predictor_->source_of(rows)).values;
}

std::vector<double> Model::importances(std::span<const std::string> columns,
                                       std::span<const Cell> rows) const {
  return predictor_->importances(predictor_->source_of({columns, rows})).values;
}

}  // namespace matchstick
