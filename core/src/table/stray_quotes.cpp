#include "core/src/table/stray_quotes.hpp"

#include "core/src/table/cells.hpp"

namespace matchstick::detail {

Index likeness_to_rows(const Record& record, Index i, char delimiter) {
  const auto is_number = [](std::string_view cell) {
    return marked_number(cell, '.') || marked_number(cell, ',');
  };
  Index points = 0;
  Index balance = 0;  // the lines that are like rows, less the others
  const std::string_view cell = record.raw(i);
  for (std::size_t start = 0, end = 0; end < cell.size(); start = end + 1) {
    end = std::min(cell.find_first_of("\r\n", start), cell.size());
    const bool is_first = start == 0;
    const bool is_last = end == cell.size();
    if (start == end && !is_first && !is_last) continue;
    // The first line has the cells from `i` on, and the last has those up to `i`.
    const Record line = split_at(cell.substr(start, end - start), delimiter);
    const Index first = is_first ? i : 0;
    const bool has_size =
        std::max<Index>(line.size(), 1) == (is_last ? i + 1 : record.size()) - first;
    Index numbers = 0;
    Index words_for_numbers = 0;
    for (Index k = 0; has_size && k < line.size(); ++k) {
      if (first + k == i || line[k].empty() || !is_number(record[first + k])) continue;
      ++(is_number(line[k]) ? numbers : words_for_numbers);
    }
    const bool is_like_a_row = has_size && words_for_numbers <= numbers;
    if (!is_like_a_row && (is_first || is_last)) return 0;
    balance += is_like_a_row ? 1 : -1;
    points += is_like_a_row ? line.size() - 1 + 2 * numbers : 0;
  }
  return balance > 1 ? points : 0;
}

}  // namespace matchstick::detail
