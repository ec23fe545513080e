#pragma once

#include <matchstick/core/summary.hpp>
#include <string_view>

#include "core/internal/prediction.hpp"

namespace matchstick::cli {

/// Writes a result to standard output, and throws if it can't.
void print(std::string_view text);

/// Writes progress or a warning to standard error.
void tell(std::string_view text);
void tell_line(const std::string& line);

/// Lays out a table as text. The columns from `first_number` up to `end_number` are right-aligned.
std::string aligned(const std::vector<std::vector<std::string>>& rows, std::size_t first_number,
                    std::size_t end_number);

/// Formats scores as "test: 360 rows, loss 0.08, accuracy 0.9778", with their baselines.
std::string describe(std::string_view title, const Scores& scores);

/// Lists the columns' importances, each with a bar.
std::string describe(const detail::ImportanceTable& table);

/// Explains the brackets of `describe`, and adds the confusion matrix if it is small enough to
/// read.
std::string describe_footer(const Scores& scores);

}  // namespace matchstick::cli
