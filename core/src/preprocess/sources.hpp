#pragma once

// Reads inputs and targets from the files that a config names.

#include "core/src/config/data_settings.hpp"
#include "core/src/preprocess/preprocessor.hpp"
#include "core/src/table/table_reader.hpp"

namespace matchstick::detail {

/// Throws unless there are rows, and as many targets as inputs.
Samples pair_up(Table inputs, Table targets);

/// The positions of the columns that `key` names. A name that no column has may be an index.
std::vector<Index> positions_of(const TableReader& reader, std::span<const ColumnReference> columns,
                                std::string_view key);

bool has(const std::vector<Index>& positions, Index position);
/// The positions below `count`, without those given.
std::vector<Index> all_but(Index count, const std::vector<Index>& positions);

/// The positions of `data.target`. There are none if the targets are in a file of their own.
std::vector<Index> target_positions(const TableReader& reader, const DataSettings& data);
std::optional<Column> weight_column(const TableReader& reader, const DataSettings& data,
                                    const std::vector<Index>& targets);

/// The position of `data.group`, if it is set.
std::optional<Index> group_position(const TableReader& reader, const DataSettings& data,
                                    const std::vector<Index>& targets);

/// Fills in the dialect of a source that is one file. An array keeps only its marks of a gap.
void record_dialect(Source& source, const TableReader& reader);

/// Reads a file that has only targets, into `targets` and `notes`.
Samples read_targets(TableReader& reader, const std::vector<Request>& requests);

/// Reads all rows. The requests are for the inputs, then the targets, and then any weights.
Samples read_parts(TableReader& reader, std::vector<Request> requests, Index inputs, Index targets,
                   const std::optional<Samples>& own_targets, std::optional<Index> group);

/// Opens `data.train`, and fills in its dialect.
TableReader open_training(DataSettings& data, const Notation& trained = {});

/// Asks for all columns but those `left_out`: as text if `data.categorical` names them.
std::vector<Request> guessing_requests(const TableReader& reader, const DataSettings& data,
                                       const std::vector<Index>& left_out);

/// Reads the training data but for its ignored columns, and notes its layout in `preprocessor`.
Samples read_training(DataSettings& data, Preprocessor& preprocessor);

}  // namespace matchstick::detail
