#pragma once

// Dates and times, read by `strptime_l` from a list of patterns. Names are in English.

#include <optional>
#include <string>
#include <string_view>

#include "core/src/config/dialect.hpp"

namespace matchstick::detail {

/// A date, a date with a time, or a time of day.
struct Moment {
  double days = 0;  ///< since 1970, in UTC if there is an offset; a time of day falls on day 0
  bool is_time_of_day = false;
  bool needs_order = false;  ///< whether the reading depends on the `DateOrder`, as 01/02/2024 does
  bool is_terse = false;     ///< whether a code could look the same, as with 2024-01 or 10.11.12
};

std::optional<Moment> parse_moment(std::string_view cell, DateOrder order);
/// The reading in the first order that has one.
std::optional<Moment> parse_moment(std::string_view cell);

/// The days since 1970 of a cell that has only one reading.
std::optional<double> date_in(std::string_view cell);
/// The day of such a number, as 2024-01-31.
std::string date_text(double days);
/// Its time of day, as 09:30.
std::string time_text(double days);

}  // namespace matchstick::detail
