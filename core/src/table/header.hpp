#pragma once

// The rules for the top of a table: titles, the header, its names, and rows of units.

#include "core/src/table/body_profile.hpp"

namespace matchstick::detail {

/// What the rules know of a file besides its rows.
struct HeaderHints {
  const std::string& source;
  std::optional<bool> header;             ///< `data.header`
  std::span<const std::string> expected;  ///< names that a header would have

  /// How many of the expected names a record has.
  Index names_in(const Record& record) const;
  bool has_all_names(const Record& record) const {
    return !expected.empty() && names_in(record) == std::ssize(expected);
  }
};

/// The index in the sample at which the table starts. The records above it are titles. Throws if
/// one of them could be a row.
Index find_table_start(const BodyProfile& body, const HeaderHints& hints);

/// Whether the table's first record is a header. Throws if it could as well be a row.
bool is_header(const Record& first, const BodyProfile& body, const HeaderHints& hints);

/// Whether the header lacks a name for the first column, which is how R writes its row names.
bool lacks_row_names(const Record& header, std::span<const Record> rows);

/// Renames repeats as pandas does, from a, a, a to a, a.1, a.2. Returns the names that recurred.
std::vector<std::string> number_repeated_names(std::vector<std::string>& names);

/// Whether a record just below the header holds units, or is a second header. After one such
/// record, another needs only a word where the rows start with a value.
bool is_units_row(const Record& record, const BodyProfile& body, bool follows_one);

}  // namespace matchstick::detail
