#pragma once

#include <matchstick/core/model.hpp>
#include <matchstick/kernels/buffer.hpp>
#include <matchstick/kernels/stream.hpp>

#include "core/src/data/table.hpp"

namespace matchstick::detail {

/// A column's name, and how the network sees it: as (value - offset) * scale.
struct Column {
  std::string name;
  double offset = 0;
  double scale = 1;
};

/// Rows as a network takes them.
struct Dataset {
  Buffer inputs;              ///< float32
  Buffer targets;             ///< an int32 column of classes, or float32
  Buffer weights;             ///< a float32 column that scales each row's loss; empty for all ones
  std::vector<double> truth;  ///< on the host, for scores: classes, or targets in their own units

  Index rows() const { return inputs.view().rows; }
};

/// Everything between raw rows and a network's inputs and outputs. It is saved with the model.
struct Preprocessor {
  Task task = Task::regression;
  bool has_header = false;  ///< whether the columns' names came from a header
  std::vector<Column> inputs;
  std::vector<Column> targets;
  std::vector<Index> target_positions;  ///< in the training table; empty for arrays
  std::vector<double> labels;           ///< the classes, in rising order

  /// Scales in float64, and only then narrows. The result is on the CPU.
  Buffer encode_inputs(const Table& table, std::span<const Index> rows) const;
  Dataset encode(const Samples& samples, std::span<const Index> rows) const;
  Dataset encode(const Samples& samples) const {
    return encode(samples, all_rows(samples.inputs.rows));
  }
  bool scales_inputs() const;
  /// Whether the network sees raw values, and classes are their own indices.
  bool changes_nothing() const;
  /// The labels as text, or the targets' names.
  std::vector<std::string> output_names() const;
  /// Throws unless the tables have the widths that this was fitted on.
  void check_shapes(const Samples& samples) const;
  void check_width(const Table& table) const;
};

/// Moves a dataset from the CPU to the stream's device.
Dataset to_device(Stream& stream, Dataset dataset);

std::vector<std::string> names_of(const std::vector<Column>& columns);

/// Columns that stay as they are.
std::vector<Column> plain_columns(const std::vector<std::string>& names);

/// Columns with a mean of 0 and a deviation of 1 over `rows`. A constant one gets the scale 0.
std::vector<Column> standardized_columns(const Table& table, std::span<const Index> rows);

}  // namespace matchstick::detail
