#pragma once

#include <matchstick/core/model.hpp>
#include <matchstick/kernels/stream.hpp>

#include "core/src/preprocess/dataset.hpp"
#include "core/src/preprocess/input.hpp"
#include "core/src/table/levels.hpp"

namespace matchstick::detail {

/// A column of targets or weights, which the network sees as (value - offset) * scale.
struct Column {
  std::string name;
  double offset = 0;
  double scale = 1;
  Index position = -1;  ///< in the training table, or -1 if it was not there
};

/// Everything between raw rows and a network's inputs and outputs. It is saved with the model.
struct Preprocessor {
  Task task = Task::regression;
  bool has_header = false;  ///< whether the columns' names came from a header
  Index table_columns = 0;  ///< of the training table, with those that were left out
  std::optional<std::vector<std::string>> missing;  ///< the marks of a gap in training
  std::vector<Input> inputs;
  std::vector<Column> targets;
  std::vector<std::string> labels;  ///< the classes, as the user spelt them
  LabelMap label_map;
  std::optional<Column> weight;
  std::vector<double> class_weights;   ///< one for each label, or none
  std::vector<double> constant_guess;  ///< each output's mean over the training rows, or none

  /// The number of the network's inputs.
  Index width() const;
  /// The result is on the CPU, and doesn't depend on the threads.
  Buffer encode_inputs(const Table& table, std::span<const Index> rows, Threads threads) const;
  Dataset encode(const Samples& samples, std::span<const Index> rows, Threads threads) const;
  Dataset encode(const Samples& samples) const {
    return encode(samples, all_rows(samples.inputs.rows), Threads{1});
  }
  /// Each row's class, or its targets in their own units.
  std::vector<double> truth_of(const Table& table, std::span<const Index> rows) const;
  /// Each row's weight times that of its class; empty if there are neither.
  std::vector<double> weights_of(const Table& table, std::span<const Index> rows,
                                 std::span<const double> truth) const;

  bool scales_inputs() const;
  /// Whether the network sees raw values with no weights, and classes are their own indices.
  bool changes_nothing() const;
  /// `missing`, or else the usual ones.
  std::vector<std::string> gap_marks() const;
  /// The labels, or the targets' names.
  std::vector<std::string> output_names() const;
};

/// Moves a dataset from the CPU to the stream's device.
Dataset to_device(Stream& stream, Dataset dataset);

/// Throws for a value that `Input::encode` turned into NaN or infinity.
[[noreturn]] void reject_unencodable(const std::string& place, double value);

/// False for a column of categories none of which is a number.
bool takes_numbers(const Input& input);

/// For each of the rows, what `Input::encode` takes for a column of categories.
std::vector<double> categories_in(const Input& input, const Table& table, Index column,
                                  std::span<const Index> rows);

/// The number that a target's text stands for; true and yes are 1, and false and no are 0.
std::optional<double> target_number(std::string_view text);

/// A column of targets as numbers, with NaN for a gap.
std::vector<double> target_numbers(const Table& table, Index column, std::span<const Index> rows,
                                   const LabelMap& label_map);

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& columns) {
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Named::name);
  return names;
}

}  // namespace matchstick::detail
