#include "core/src/config/settings.hpp"
#include "core/src/model/predictor.hpp"
#include "kernels/src/runtime/fail.hpp"

namespace matchstick {

using detail::reject;

Model Model::load(const std::filesystem::path& path, Device device) {
  return Model(std::make_shared<detail::Predictor>(detail::load_model(path), device));
}

void Model::save(const std::filesystem::path& file) const {
  detail::write_file(file, model_bytes(predictor_->model()));
}

Task Model::task() const { return predictor_->model().preprocessor.task; }

const std::vector<std::string>& Model::input_names() const { return predictor_->input_names(); }

const std::vector<std::string>& Model::output_names() const { return predictor_->output_names(); }

std::vector<float> Model::predict(std::span<const float> rows) const {
  const Index width = std::ssize(input_names());
  if (std::ssize(rows) % width != 0) {
    reject("predict: {} values aren't whole rows of {} inputs", rows.size(), width);
  }
  return predict(ConstView(rows.data(), std::ssize(rows) / width, width));
}

std::vector<float> Model::predict(ConstView rows) const {
  std::vector<float> values(rows.rows * output_names().size());
  predict(rows, {values.data(), rows.rows, std::ssize(output_names())});
  return values;
}

void Model::predict(ConstView rows, View out) const {
  if (out.rows != rows.rows || out.columns != std::ssize(output_names())) {
    reject("predict: out is {}x{}, but must be {}x{}", out.rows, out.columns, rows.rows,
           output_names().size());
  }
  const detail::Predictions predictions = predictor_->predict(rows);
  for (Index row = 0; row < out.rows; ++row) {
    for (Index column = 0; column < out.columns; ++column) {
      if (out.scalar == Scalar::float64) {
        out.at<double>(row, column) = predictions(row, column);
      } else {
        out.at<float>(row, column) = static_cast<float>(predictions(row, column));
      }
    }
  }
}

std::vector<Index> Model::classify(ConstView rows) const {
  if (task() != Task::classification) {
    reject("classify: this model's task is {}; use predict", detail::name_of(task()));
  }
  const detail::Predictions predictions = predictor_->predict(rows);
  std::vector<Index> classes(rows.rows);
  for (Index row = 0; row < rows.rows; ++row) classes[row] = predictions.chosen_class(row);
  return classes;
}

}  // namespace matchstick
