#pragma once

#include <matchstick/core/summary.hpp>
#include <string_view>

namespace matchstick::cli {

/// Writes a result to standard output, and throws if it can't.
void print(std::string_view text);

/// Writes progress or a warning to standard error.
void tell(std::string_view text);
void tell_line(const std::string& line);

/// Rows of cells as aligned lines. The columns from `first_number` up to `end_number` go right.
std::string aligned(const std::vector<std::vector<std::string>>& rows, std::size_t first_number,
                    std::size_t end_number);

/// Lines such as "test: 360 rows, loss 0.08, accuracy 0.9778", with a constant guess's scores.
std::string describe(std::string_view title, const Scores& scores);

/// What goes below the last of those lines: the meaning of the brackets, and the confusion matrix
/// if it is small enough to read.
std::string describe_footer(const Scores& scores);

}  // namespace matchstick::cli
