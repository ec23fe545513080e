#pragma once

// From the files that a config or a command names to inputs and targets.

#include "core/src/config/settings.hpp"
#include "core/src/data/preprocessor.hpp"
#include "core/src/data/table_reader.hpp"

namespace matchstick::detail {

/// Throws unless there are rows, and as many targets as inputs.
Samples pair_up(Table inputs, Table targets);

/// The positions of the columns that `key` names. A name that no column has may be an index.
std::vector<Index> positions_of(const TableReader& reader, std::span<const ColumnReference> columns,
                                std::string_view key);

/// Opens `data.train`, and fills in its dialect.
TableReader open_training(DataSettings& data);

/// Asks for all columns but those `left_out`: as text if `data.categorical` names them.
std::vector<Request> guessing_requests(const TableReader& reader, const DataSettings& data,
                                       const std::vector<Index>& left_out);

/// Reads the training data but for its ignored columns, and notes its layout in `preprocessor`.
Samples read_training(DataSettings& data, Preprocessor& preprocessor);

/// Reads the training data for a preprocessor that is already fitted. The other files and the saved
/// model must go by this run's targets and weights, so it puts those in.
Samples read_training_again(DataSettings& data, Preprocessor& preprocessor);

/// Opens a file that should have a model's inputs.
TableReader open_for(const Source& source, const Preprocessor& preprocessor);

/// Finds a model's inputs: by name if both it and the file have a header, and else by position.
std::vector<Request> input_requests(const TableReader& reader, const Preprocessor& preprocessor);

/// Reads the columns that a preprocessor was fitted on, and fills in a table's dialect.
Samples read_samples(Source& source, const Preprocessor& preprocessor);

}  // namespace matchstick::detail
