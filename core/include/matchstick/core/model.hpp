#pragma once

#include <filesystem>
#include <limits>
#include <matchstick/kernels/stream.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace matchstick {

namespace detail {
class Predictor;
struct ModelAccess;
}  // namespace detail

enum class Task : std::uint8_t { classification, multilabel, regression };

/// One value of a raw row: a number, or UTF-8 text that is read like a table's cell, such as
/// "Dream", "2024-01-31" or "46.5". `Cell()`, NaN, "" and the marks of `data.missing` are gaps.
class Cell {
 public:
  Cell() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number> && (!std::is_same_v<Number, bool>) &&
             (!std::is_same_v<Number, char>)
  Cell(Number number) : value_(static_cast<double>(number)) {}
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(std::string_view text) : value_(std::string(text)) {}
  Cell(const char* text) : value_(std::string(text != nullptr ? text : "")) {}

  const std::variant<double, std::string>& value() const { return value_; }

 private:
  std::variant<double, std::string> value_ = std::numeric_limits<double>::quiet_NaN();
};

/// Prediction intervals. Each list has a value for each target of each row, row after row.
struct Intervals {
  std::vector<double> low;
  std::vector<double> high;
};

/// Each input column's share in each prediction, in the prediction's own units. An output's base
/// and its shares add up to its prediction.
struct Explanation {
  std::vector<double> base;         ///< Each output's prediction for the average training row.
  std::vector<double> predictions;  ///< Output j of a row is at `row * outputs + j`.
  std::vector<double> shares;  ///< Input i's share in it is at `(row * outputs + j) * inputs + i`.
};

/// A trained network with its preprocessing and labels. It never changes: copies are cheap, and
/// any number of threads may predict with one.
class Model {
 public:
  /// Opens a run folder or a `model.safetensors`, to predict on `device`.
  static Model load(const std::filesystem::path& path, Device device = {});
  /// Writes one safetensors file, which appears whole or not at all.
  void save(const std::filesystem::path& file) const;

  Task task() const;
  /// The columns that `predict` takes, in order. A column with no name is called by its index.
  const std::vector<std::string>& input_names() const;
  /// What each column of a prediction stands for: a class, or a target.
  const std::vector<std::string>& output_names() const;
  /// The categories that training saw in an input. A column of numbers or dates has none.
  const std::vector<std::string>& categories(std::string_view input) const;

  /// Takes raw rows on the CPU, one after another. For each it gives a value per output name: the
  /// probability of a class or label, or a target in its own units. NaN is a gap.
  std::vector<float> predict(std::span<const float> rows) const;
  /// Predicts the rows of any view on the CPU.
  std::vector<float> predict(ConstView rows) const;
  /// Predicts rows of cells under these column names, which may come in any order. Each input
  /// must be among them once, and other columns are ignored.
  std::vector<float> predict(std::span<const std::string> columns,
                             std::span<const Cell> rows) const;
  /// Predicts one row, such as `{{"island", "Dream"}, {"year", 2009}}`.
  std::vector<float> predict(const std::vector<std::pair<std::string, Cell>>& row) const;

  /// These write into a view on the CPU, and reuse the memory of earlier calls. With float64, large
  /// targets keep their digits.
  void predict(std::span<const std::string> columns, std::span<const Cell> rows, View out) const;
  /// The same, from a matrix of numbers. Both views may instead be on the model's GPU. The work
  /// then takes its turn in `stream`, a `cudaStream_t`, with no allocation, copy or wait, and a row
  /// with a value that the model can't take gives NaN.
  void predict(ConstView rows, View out, CUstream_st* stream = nullptr) const;

  /// For each raw row on the CPU, gives the derivative of each prediction by each input, in their
  /// own units. That of output j by input i is at `(row * outputs + j) * inputs + i`.
  std::vector<float> input_gradients(ConstView rows) const;

  /// A classifier's choice for each row, as an index into `output_names`.
  std::vector<Index> classify(ConstView rows) const;
  std::vector<Index> classify(std::span<const std::string> columns,
                              std::span<const Cell> rows) const;
  /// The probability above which a label, or the second of two classes, is chosen. Other models
  /// have none.
  std::optional<double> threshold() const;

  /// For a regression, gives intervals that hold the true value for about the share `level` of new
  /// rows, such as 0.9. It throws if the model was trained without validation rows.
  Intervals intervals(ConstView rows, double level) const;
  Intervals intervals(std::span<const std::string> columns, std::span<const Cell> rows,
                      double level) const;

  /// Divides each prediction among the input columns, by estimating their Shapley values.
  Explanation explain(ConstView rows) const;
  Explanation explain(std::span<const std::string> columns, std::span<const Cell> rows) const;
  /// Gives each input's mean absolute share in the predictions of these rows, or of a sample.
  std::vector<double> importances(ConstView rows) const;
  std::vector<double> importances(std::span<const std::string> columns,
                                  std::span<const Cell> rows) const;

 private:
  friend class Trainer;
  friend struct detail::ModelAccess;
  explicit Model(std::shared_ptr<detail::Predictor> predictor) : predictor_(std::move(predictor)) {}

  std::shared_ptr<detail::Predictor> predictor_;
};

}  // namespace matchstick
