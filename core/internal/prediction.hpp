#pragma once

// Runs a saved model on a data file.

#include <filesystem>
#include <functional>
#include <matchstick/core/summary.hpp>
#include <matchstick/kernels/device.hpp>
#include <string>
#include <string_view>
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
};

/// A function that shows the user one line about what was decided or noticed.
using NoteCallback = std::function<void(const std::string&)>;

/// Predicts each row. A table of text is read and written a block at a time.
void predict_file(const ModelAndData& input, const PredictionOutput& output,
                  const NoteCallback& note);

/// Scores the model on the rows that have targets.
Scores evaluate_file(const ModelAndData& input, const NoteCallback& note);

/// Formats scores as `summary.json` does.
std::string to_json(const Scores& scores);

}  // namespace matchstick::detail
