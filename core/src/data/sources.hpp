#pragma once

// From the files that a config or a command names to inputs and targets.

#include "core/src/config/settings.hpp"
#include "core/src/data/preprocessor.hpp"

namespace matchstick::detail {

/// Throws unless there are rows, and as many targets as inputs.
Samples pair_up(Table inputs, Table targets);

struct TrainingSamples {
  Samples samples;
  std::vector<Index> target_positions;  ///< in the table; empty for arrays
};

/// Reads the training data, and notes in `source` whether it had a header.
TrainingSamples read_training(Source& source, const std::vector<ColumnReference>& target);

/// Puts named columns in the order that a preprocessor was fitted on.
Samples match_columns(Samples samples, const Preprocessor& preprocessor);

/// Reads the columns that a preprocessor was fitted on: by name if both have a header, and else by
/// position. It notes in `source` whether there was a header.
Samples read_samples(Source& source, const Preprocessor& preprocessor);

/// The same for the inputs alone. The file may hold the targets too.
Table read_inputs(const Source& source, const Preprocessor& preprocessor);

}  // namespace matchstick::detail
