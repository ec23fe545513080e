#pragma once

#include <matchstick/core/summary.hpp>
#include <string_view>

namespace matchstick::cli {

/// Writes a result to standard output, and throws if it can't.
void print(std::string_view text);

/// Writes progress or a warning to standard error.
void tell(std::string_view text);

/// Lines such as "test: 360 rows, loss 0.08, accuracy 0.9778".
std::string describe(std::string_view title, const Scores& scores);

}  // namespace matchstick::cli
