#pragma once

#include "core/src/table/records.hpp"

namespace matchstick::detail {

/// Two stray quotes on different lines make one valid cell of all that lies between them. This
/// says how strongly the lines within cell `i` look like such rows: 0 if they don't, and otherwise
/// a point for each delimiter in its place, and two for each number in its place.
Index likeness_to_rows(const Record& record, Index i, char delimiter);

}  // namespace matchstick::detail
