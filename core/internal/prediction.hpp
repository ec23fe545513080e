#pragma once

// Runs a saved model on a data file.

#include <filesystem>
#include <functional>
#include <matchstick/core/summary.hpp>
#include <matchstick/kernels/device.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace matchstick::detail {

struct ModelAndData {
  std::filesystem::path model;    ///< A run folder or a model file.
  std::filesystem::path data;     ///< A table or an array. "-" is standard input.
  std::filesystem::path targets;  ///< The file of targets, if `data` doesn't hold them.
  /// Config changes that say how the data is written, such as "data.delimiter=;".
  std::vector<std::string> changes;
  Device device;
};

struct PredictionOutput {
  /// The file to write, in the format of its extension. If it is empty, `print` gets CSV.
  std::filesystem::path file;
  std::function<void(std::string_view)> print;
  /// The columns of the data to copy in front of the predictions.
  std::vector<std::string> keep;
  /// The level of the intervals to add, such as 0.9.
  std::optional<double> interval = {};
};

/// A function that shows the user one line about what was decided or noticed.
using NoteCallback = std::function<void(const std::string&)>;

/// Predicts each row. A table of text is read and written a block at a time.
void predict_file(const ModelAndData& input, const PredictionOutput& output,
                  const NoteCallback& note);

/// Scores the model on the rows that have targets.
Scores evaluate_file(const ModelAndData& input, const NoteCallback& note);

struct ImportanceTable {
  /// Each of the model's input columns with its importance, from the highest down.
  std::vector<std::pair<std::string, double>> columns;
  std::string unit;  ///< What the importances are in, as in "the target's units".
  Index rows = 0;
  Index sampled_rows = 0;

  std::string json() const;
};

ImportanceTable importances_in_file(const ModelAndData& input, const NoteCallback& note);

/// Prints each column's share in each prediction, as CSV or as JSON. A classifier has one
/// prediction for each row: the probability of the second of two classes, or else that of the
/// chosen class.
void explain_file(const ModelAndData& input, bool as_json,
                  const std::function<void(std::string_view)>& print, const NoteCallback& note);

/// Formats scores as `summary.json` does.
std::string to_json(const Scores& scores);

}  // namespace matchstick::detail
