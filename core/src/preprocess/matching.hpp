#pragma once

// Finds the columns that a preprocessor was fitted on in another file.

#include "core/src/preprocess/sources.hpp"

namespace matchstick::detail {

/// Opens a file that should have a model's inputs.
TableReader open_for(const Source& source, const Preprocessor& preprocessor);

/// Finds a model's inputs: by name if both it and the file have a header, and else by position.
std::vector<Request> input_requests(const TableReader& reader, const Preprocessor& preprocessor);

/// Reads the columns that a preprocessor was fitted on, and fills in a table's dialect.
Samples read_samples(Source& source, const Preprocessor& preprocessor);

/// Reads the training data for a preprocessor that is already fitted. The other files and the saved
/// model must go by this run's targets and weights, so it puts those in.
Samples read_training_again(DataSettings& data, Preprocessor& preprocessor, bool new_outputs);

}  // namespace matchstick::detail
