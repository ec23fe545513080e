#pragma once

// Fits the encoding of the input columns, on the training `rows` alone.

#include "core/src/config/settings.hpp"
#include "core/src/preprocess/preprocessor.hpp"

namespace matchstick::detail {

/// Inputs that pass the fields' values on unchanged.
std::vector<Input> plain_inputs(const std::vector<Field>& fields);

/// Takes the columns that would teach nothing out of `table`, and adds them to `data.ignore`.
void leave_out_useless(Table& table, std::span<const Index> rows, DataSettings& data,
                       std::vector<std::string>& notes);

/// Fits each column as `data.preprocess` asks, and adds the columns of text to `data.categorical`.
std::vector<Input> fit_inputs(const Table& table, std::span<const Index> rows, DataSettings& data,
                              Threads threads, std::vector<std::string>& notes);

}  // namespace matchstick::detail
