#pragma once

#include <matchstick/core/model.hpp>
#include <matchstick/kernels/stream.hpp>

#include "core/src/preprocess/dataset.hpp"
#include "core/src/preprocess/input.hpp"
#include "core/src/table/levels.hpp"

namespace matchstick::detail {

/// A column of targets or weights. The network sees (value - offset) * scale.
struct Column {
  std::string name;
  double offset = 0;
  double scale = 1;
  Index position = -1;  ///< the position in the training table, or -1 if it was not there
};

enum class Storage : std::uint8_t {
  dense,
  compact_if_large,  ///< a dataset holds categories as indices if that saves much memory
};

/// For each input, the effects with which the rows that it was fitted on are encoded, in place of
/// its own. Each has a row for each row of the training table, which is NaN if it was not fitted
/// on.
using OutOfFoldEffects = std::vector<std::vector<float>>;

/// Everything between raw rows and a network's inputs and outputs. It is saved with the model.
struct Preprocessor {
  Task task = Task::regression;
  bool has_header = false;  ///< whether the columns' names came from a header
  Index table_columns = 0;  ///< the training table's width, with the columns that were left out
  std::optional<std::vector<std::string>> missing;  ///< the gap marks, if the config gave any
  Notation notation;                                ///< how the training file was written
  std::vector<Input> inputs;
  std::vector<Column> targets;
  std::vector<std::string> labels;  ///< the classes, as the user spelt them
  LabelMap label_map;
  std::optional<Column> weight;
  std::vector<double> class_weights;   ///< one for each label, or none
  std::vector<double> constant_guess;  ///< each output's mean over the training rows, or none
  Rules rules = Rules::current;
  std::vector<double> quantiles;    ///< those that the loss predicts of each target, if it does
  std::optional<double> threshold;  ///< from `model.threshold`; it overrides the loss's own
  /// While `model.threshold` is "f1" and is yet to be chosen, scores use the best for their rows.
  bool seeks_threshold = false;

  /// Whether each prediction is a yes or a no: a label, or the second of two classes.
  bool has_binary_outputs() const {
    return task == Task::multilabel || (task == Task::classification && labels.size() == 2);
  }

  /// The number of the network's inputs.
  Index width() const;
  /// Encodes the rows on the CPU. The result doesn't depend on the number of threads.
  /// With a `layout`, the categories are indices.
  Buffer encode_inputs(const Table& table, std::span<const Index> rows, Threads threads,
                       const OneHotLayout* layout = nullptr,
                       const OutOfFoldEffects& out_of_fold = {}) const;
  Dataset encode(const Samples& samples, std::span<const Index> rows, Threads threads,
                 Storage storage = Storage::dense, const OutOfFoldEffects& out_of_fold = {}) const;
  Dataset encode(const Samples& samples) const {
    return encode(samples, all_rows(samples.inputs.rows), Threads{1});
  }
  /// Each row's class, or its targets in their own units.
  std::vector<double> truth_of(const Table& table, std::span<const Index> rows) const;
  /// Each row's weight times its class's weight. The result is empty if there are no weights.
  std::vector<double> weights_of(const Table& table, std::span<const Index> rows,
                                 std::span<const double> truth) const;

  bool scales_inputs() const;
  /// Whether the network sees raw values with no weights, and classes are their own indices.
  bool changes_nothing() const;
  /// The marks in `missing`, or else the usual ones.
  std::vector<std::string> gap_marks() const;
  Index outputs_per_target() const { return std::max<Index>(std::ssize(quantiles), 1); }
  /// The labels, or the targets' names. A quantile's name is like "price_q0.9".
  std::vector<std::string> output_names() const;
};

/// Moves a dataset from the CPU to the stream's device. On a GPU its categories are one-hot.
Dataset to_device(Stream& stream, Dataset dataset);

/// The number that a target's text stands for; true and yes are 1, and false and no are 0.
std::optional<double> target_number(std::string_view text);

/// A column of targets as numbers, with NaN for a gap.
std::vector<double> target_numbers(const Table& table, Index column, std::span<const Index> rows,
                                   const LabelMap& label_map, Rules rules);

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& columns) {
  std::vector<std::string> names;
  std::ranges::transform(columns, std::back_inserter(names), &Named::name);
  return names;
}

}  // namespace matchstick::detail
