#pragma once

// Finds a text file's delimiter and decimal mark from its first records.

#include <span>

#include "core/src/table/records.hpp"

namespace matchstick::detail {

/// Adds up to `most` records below `lines_above` to `sample`, or fewer if they are long. If there
/// is a fault, the sample keeps those before it.
void take_sample(Lines& lines, const Dialect& dialect, Index lines_above, std::size_t most,
                 std::vector<Record>& sample);

/// Whether a sample of so many records and bytes, of at most `most` records, should grow.
inline bool sample_has_room(std::size_t records, std::size_t bytes, std::size_t most) {
  constexpr std::size_t least = 10;
  constexpr std::size_t bytes_per_record = 1000;
  return records < least || (records < most && bytes < most * bytes_per_record);
}

/// The delimiter that gives rows of one length and cuts through no numbers.
char find_delimiter(Lines& lines, Dialect dialect, Index lines_above);

/// The decimal mark that the numbers show: 1,5 and 1.234,5 do, but 1,234 doesn't. If they only
/// raise that doubt, it is `trained`, or else an error. Absent if nothing is in doubt.
std::optional<char> find_decimal(std::span<const Record> sample, char delimiter,
                                 std::optional<char> trained, const std::string& source);

/// Such as "separated by semicolons, with decimal commas and a header".
std::string describe(const Dialect& dialect);

/// The advice to add `line` to the lines that are skipped.
std::string advice_to_skip(const Dialect& dialect, Index line);

}  // namespace matchstick::detail
