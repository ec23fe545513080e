#pragma once

#include "core/src/table/column_builder.hpp"

namespace matchstick::detail {

/// Whether one of a table's last records sums up the rows that `columns` have read. Throws if its
/// label says so but its numbers don't.
bool is_summary_row(const Record& record, std::span<const ColumnBuilder> columns, Index rows,
                    const TableLayout& layout);

}  // namespace matchstick::detail
