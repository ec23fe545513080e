#pragma once

// Predictions for some of many rows, from which calibration, intervals, explanations and the report
// learn about a model. Samples have a fixed seed, so that the same run gives the same files.

#include <functional>

#include "core/src/model/evaluator.hpp"

namespace matchstick::detail {

/// Trained networks that are ready to predict. It borrows all its parts.
struct Networks {
  const Architecture& architecture;
  const Preprocessor& preprocessor;
  Stream& stream;
  Evaluator& evaluator;
  ConstView weights;  ///< It has a row for each member.

  Index members() const { return weights.rows; }
  Networks slice(Index first, Index count) const {
    return {architecture, preprocessor, stream, evaluator, weights.slice_rows(first, count)};
  }
  /// The encoded inputs are on the CPU or the stream's device.
  Predictions predict(ConstView inputs) const { return evaluator.predict(stream, weights, inputs); }
};

/// Rows that are encoded only when they are needed. It borrows what it was made from.
struct RowSource {
  Index count = 0;
  /// Returns the network's inputs for these rows, as contiguous float32 on the CPU.
  std::function<Buffer(std::span<const Index>)> encode;
  /// Returns a row's place, for a message.
  std::function<std::string(Index)> place = [](Index row) { return "row " + std::to_string(row); };
};

/// The table's columns are the model's inputs.
RowSource source_of(const Preprocessor& preprocessor, const Table& table);
/// The dataset is on the CPU or the stream's device.
RowSource source_of(Stream& stream, const Dataset& data);

/// Picks a random row from each of `most` equal ranges, or all the rows if they are no more.
std::vector<Index> choose_rows(Index rows, Index most);

/// Calls `visit` with one part of the rows after another, each small enough to encode at once.
void for_each_block(std::span<const Index> rows, Index width,
                    const std::function<void(std::span<const Index>)>& visit);

/// Rows with targets, and the networks that are to predict them. Each member of a cross-validated
/// ensemble has its own fold.
struct SamplePart {
  const Dataset& rows;
  Networks networks;
};

struct Sample {
  Predictions predictions;
  std::vector<double> truth;    ///< The targets, laid out as in a `Dataset`.
  std::vector<double> weights;  ///< What each row's loss is multiplied by.
};

Index total_rows(std::span<const SamplePart> parts);

/// Predicts the parts' rows in order, or about `most` of them. `visit` gets each block of their
/// encoded inputs on the CPU.
Sample predict_sample(std::span<const SamplePart> parts, Index most,
                      const std::function<void(ConstView)>& visit = {});

}  // namespace matchstick::detail
