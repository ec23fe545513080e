#pragma once

// The rules for the end of a table: notes below it, and rows of totals or averages.

#include <deque>

#include "core/src/table/body_profile.hpp"

namespace matchstick::detail {

/// How many of a file's last records are notes below the table. A row that is cut short or
/// otherwise damaged is no note, so it stays an error.
Index footer_length(const std::deque<Record>& last_records, const BodyProfile& body);

/// A cell such as "Total" or "Average".
struct SummaryLabel {
  enum class Meaning : std::uint8_t { total, mean, other };

  Index position = 0;
  Meaning meaning = Meaning::other;
};

std::optional<SummaryLabel> summary_label(const Record& record);

}  // namespace matchstick::detail
