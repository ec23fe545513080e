#pragma once

#include <deque>

#include "core/src/table/layout.hpp"

namespace matchstick::detail {

/// Gives the records of a table's body. It passes over comments, repeats of the header, and a
/// footer, for which it reads a little ahead.
class Body {
 public:
  /// Starts again from the first line. The lines and the layout must outlive it.
  Body(Lines& lines, const TableLayout& layout);

  /// The next record, which stays valid until the next call. Null at the end.
  const Record* next();
  /// From now on, a line of only separators above the last row gives a record with no cells.
  void keep_empty_rows() { keeps_empty_rows_ = true; }
  /// Whether the latest record is the last, or only a few lines follow it that have a label such
  /// as "Average", or one cell of words.
  bool is_at_end() const;
  void skip_latest(std::string_view what) { skipped_.add(what, current_); }
  /// Passes over the latest record and all after it.
  void skip_rest(std::string_view what);
  const SkippedLines& skipped() const { return skipped_; }

 private:
  void read_ahead();
  bool is_comment(const Record& record) const;
  void drop_footer();

  const TableLayout& layout_;
  Records records_;
  SkippedLines skipped_;
  std::deque<Record> ahead_;
  std::size_t bytes_ahead_ = 0;
  Record current_;
  std::deque<Index> empty_lines_;  ///< the lines of only separators among those ahead
  bool keeps_empty_rows_ = false;
  bool rows_start_with_hash_ = false;
  bool has_read_all_ = false;
};

}  // namespace matchstick::detail
